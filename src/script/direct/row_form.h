/* What the INSERTs of one table have in common: where each column's value stands, and how the session has the server
 * read it. Any thread may use it, since it does not change. */
#pragma once

#include "alphabets.h"
#include "script/run/session.h"
#include "script/statement.h"

typedef enum {
    MH_SLOT_IGNORED, /* the value of a virtual column */
    MH_SLOT_INTEGER,
    MH_SLOT_DECIMAL, /* also a YEAR */
    MH_SLOT_FLOAT,
    MH_SLOT_BIT,
    MH_SLOT_TIME,
    MH_SLOT_DATE, /* with or without a time */
    MH_SLOT_TEXT,
    MH_SLOT_BYTES,
    MH_SLOT_JSON,
    MH_SLOT_ADDRESS, /* UUID and INET */
} MhSlotKind;

/* What a string that is not ASCII needs to be in a column's character set. */
typedef enum {
    MH_RECODE_NOTHING,
    MH_RECODE_SHORT, /* nothing, if it has no character of four bytes */
    MH_RECODE_ALPHABET,
    MH_RECODE_ICONV,
    MH_RECODE_UNKNOWN,
} MhRecoding;

/* One place among the values of a row. */
typedef struct {
    MhSlotKind kind;
    const MhColumn *column; /* NULL if it is ignored */
    guint position;         /* of that among the table's columns */
    MhRecoding recoding;
    const MhAlphabet *alphabet; /* for MH_RECODE_ALPHABET */
    gboolean changes_ascii;     /* even ASCII is not the same in its character set */
    gboolean refuses_zero;      /* the server would put the next AUTO_INCREMENT value in its place */
    gboolean refuses_empty;
    char last_number[sizeof "18446744073709551615"]; /* with which an AUTO_INCREMENT runs out; otherwise empty */
    int scale;                                       /* of a FLOAT or DOUBLE that rounds; otherwise -1 */
} MhSlot;

typedef struct {
    const MhObject *table;
    GArray *slots;       /* MhSlot */
    const char *charset; /* of the statements */
    MhSqlDialect dialect;
    gboolean is_strict;
    gboolean takes_zero_dates;
    gboolean takes_invalid_dates;
} MhRowForm;

/* For INSERTs that begin like `insert`, and run in `session`. Borrows `table`, which has its definition and columns,
 * and `alphabets`, which has learnt those. Fails unless it is certain what the server would store. The message goes on
 * from "through SQL, since ". */
MhRowForm *mh_row_form_new(const MhServer *server, const MhAlphabets *alphabets, const MhObject *table,
                           const MhScriptStatement *insert, const MhScriptSession *session, GError **error);
void mh_row_form_free(MhRowForm *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhRowForm, mh_row_form_free)
