/* Tells whether a script is cut short: by the last lines that its writer always adds, by what it leaves open, and by
 * the look of a last statement that has no delimiter. */
#pragma once

#include "script/statement.h"

typedef struct MhScriptWriter MhScriptWriter;

/* Zero at first. */
typedef struct {
    const MhScriptWriter *writer; /* the program whose last line is still to come, or NULL */
    gboolean has_statements;
    gboolean has_saved;       /* the session's settings, which its end restores */
    gboolean awaits_commit;   /* of phpMyAdmin */
    gboolean has_begun;       /* a transaction, with BEGIN or START TRANSACTION */
    gboolean has_uncommitted; /* rows, for certain */

    /* How the statements so far were written, which tells whether a last one without a delimiter is whole. */
    gboolean is_from_program;   /* a dump program, which ends every statement with its delimiter */
    gboolean has_table_options; /* after the closing bracket of a CREATE TABLE */
    guint list_head;            /* a hash of the last INSERT up to its rows, if it had several; otherwise 0 */
} MhTruncationCheck;

/* Fails if another dump begins before the last has ended. */
gboolean mh_truncation_note_comment(MhTruncationCheck *self, const char *line, GError **error);
/* Takes a statement that has its delimiter. `autocommit` is the value that the script has set, or NULL. */
void mh_truncation_note_statement(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit);
/* `last` is a last statement that has no delimiter, or NULL. Fails with MH_ERROR_DAMAGED. */
gboolean mh_truncation_check_end(MhTruncationCheck *self, const MhScriptStatement *last, const char *autocommit,
                                 GError **error);
