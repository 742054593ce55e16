/* Tells whether a script is cut short: by the last lines that its writer always adds, and by what it leaves open. */
#pragma once

#include "last_statement.h"

typedef struct MhScriptWriter MhScriptWriter;

/* Zero at first. */
typedef struct {
    const MhScriptWriter *writer; /* the program whose last line is still to come, or NULL */
    MhScriptStyle style;
    gboolean has_statements;
    gboolean has_saved;       /* the session's settings, which its end restores */
    gboolean awaits_commit;   /* of phpMyAdmin */
    gboolean has_begun;       /* a transaction, with BEGIN or START TRANSACTION */
    gboolean has_uncommitted; /* rows, for certain */
} MhTruncationCheck;

/* Fails if another dump begins before the last has ended. */
gboolean mh_truncation_note_comment(MhTruncationCheck *self, const char *line, GError **error);
/* `autocommit` is the value that the script has set, or NULL. */
void mh_truncation_note_statement(MhTruncationCheck *self, const MhScriptStatement *statement, const char *autocommit);
/* `unterminated` is the last statement if that has no delimiter, and otherwise NULL. Fails with MH_ERROR_DAMAGED. */
gboolean mh_truncation_check_end(const MhTruncationCheck *self, const MhScriptStatement *unterminated, GError **error);
