/* Turns a table's rows into the statements that restore them: multi-row INSERTs, and more for the rare row that no
 * INSERT of values can make. They are for a utf8mb4 session with MH_SQL_MODE in the table's database. */
#pragma once

#include "myhaul/model/chunk.h"

/* What the target has for a column. */
typedef struct {
    gboolean is_converted; /* it keeps the text in another character set */
    gboolean is_json;      /* MySQL's, which keeps types */
} MhTargetColumn;

typedef struct {
    const MhObject *table;
    const MhTargetColumn *target; /* for each column; NULL if the table is as it was dumped */
    gboolean is_versioned;        /* on the target */
    gboolean lacks_json_table;    /* the target is MySQL 5.7 */
    MhDuplicatePolicy duplicates;

    gsize packet; /* a larger row is put together in variables */
    gsize full;   /* the size at which a statement ends */
    guint64 most_rows;

    /* `rows` are those that the statement inserts. */
    gboolean (*run)(gpointer data, const GString *statement, guint64 rows, GError **error);
    gpointer data;
} MhInsertOptions;

/* The statements that make the temporary table which some of a chunk's rows pass through, and the one that drops it.
 * The list is empty if the chunk needs none. */
GStrv mh_staging_creation(const MhInsertOptions *options, const MhChunk *chunk);
#define MH_STAGING_TABLE "_myhaul_values"
#define MH_STAGING_DROP "DROP TEMPORARY TABLE IF EXISTS " MH_STAGING_TABLE

typedef struct MhInserter MhInserter;

/* Borrows its arguments. A chunk of zero-length versions needs a table that has no current rows. */
MhInserter *mh_inserter_new(const MhInsertOptions *options, const MhChunk *chunk);
gboolean mh_inserter_add(MhInserter *self, const MhValue *row, GError **error);
gboolean mh_inserter_finish(MhInserter *self, GError **error);
/* Whether some JSON value got only the nearest type that SQL can make. */
gboolean mh_inserter_has_approximated(const MhInserter *self);
/* The versions that ended before they began, which no server takes. */
guint64 mh_inserter_left_out(const MhInserter *self);
void mh_inserter_free(MhInserter *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhInserter, mh_inserter_free)

#define MH_APPROXIMATED_JSON                                                                                           \
    "SQL cannot make the very type of some values in its JSON, so bytes or a YEAR from MySQL 5.7 become VARBINARY, "   \
    "and a TIMESTAMP outside the range of UTC a DATETIME"

/* Whether the bytes in a variable need more than their assignment to become the column's value. */
gboolean mh_variable_needs_conversion(const MhColumn *column, gboolean is_converted);
/* Appends the expression for a column whose value stands, as bytes, in the variable @v<position>. */
void mh_append_from_variable(GString *out, const MhColumn *column, guint position, gboolean is_converted);
