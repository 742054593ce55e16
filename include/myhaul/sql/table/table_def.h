/* A CREATE TABLE statement as servers print it, parsed. */
#pragma once

#include "myhaul/sql/lexer.h"

typedef struct {
    char *name;
    char *type;       /* lower case */
    char *charset;    /* its own or the table's; NULL if neither names one */
    char *collation;  /* its own or the table's, or NULL */
    GArray *members;  /* MhSpan: the literals of an ENUM or SET */
    MhSpan arguments; /* of the type, without their brackets */
    MhSpan default_literal;
    gboolean has_scale; /* as in FLOAT(7,2) */
    gboolean is_unsigned;
    gboolean is_zerofill;
    gboolean not_null;
    gboolean has_default;
    gboolean generated;
    gboolean stored; /* of a generated one */
    gboolean auto_increment;
    gboolean invisible;
    gboolean row_start;
    gboolean row_end;
    gboolean compressed;
    gboolean has_srid;
    guint32 srid;
} MhColumnDef;

typedef enum {
    MH_ELEMENT_COLUMN,
    MH_ELEMENT_PRIMARY,
    MH_ELEMENT_UNIQUE,
    MH_ELEMENT_INDEX,
    MH_ELEMENT_SPATIAL,
    MH_ELEMENT_FULLTEXT,
    MH_ELEMENT_FOREIGN_KEY,
    MH_ELEMENT_CHECK,
    MH_ELEMENT_OTHER,
} MhElementKind;

typedef struct {
    char *column; /* NULL for an expression */
    gboolean is_prefix;
    gboolean descending;
} MhIndexPart;

/* One of the comma-separated items in a table's definition. */
typedef struct {
    MhElementKind kind;
    MhSpan span;
    char *name;
    GArray *parts;      /* MhIndexPart */
    gboolean is_hash;   /* cannot be read in order */
    gboolean is_hidden; /* INVISIBLE or IGNORED */

    /* What a foreign key refers to. */
    char *parent_database; /* NULL for its own */
    char *parent_table;
    GArray *parent_parts;
} MhElement;

typedef struct {
    GPtrArray *columns;  /* MhColumnDef */
    GPtrArray *elements; /* MhElement */
    MhSpan head;         /* up to and with the opening bracket */
    MhSpan tail;         /* from the closing bracket on */
    char *engine;
    char *tablespace; /* the last that it names */
    guint64 counter;  /* the next AUTO_INCREMENT value, or 0 */
    gboolean partitioned;
    gboolean versioned;
    gboolean has_secondary_engine;
} MhTableDef;

/* Borrows `definition`, into which the spans point. */
MhTableDef *mh_table_def_parse(const GString *definition, GError **error);
/* For one that was taken out of `elements`. */
void mh_element_free(MhElement *element);
void mh_table_def_free(MhTableDef *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTableDef, mh_table_def_free)
const MhColumnDef *mh_table_def_column(const MhTableDef *self, const char *name);
const MhColumnDef *mh_table_def_auto_increment(const MhTableDef *self);
gboolean mh_table_def_has(const MhTableDef *self, MhElementKind kind);
gboolean mh_table_def_has_generated(const MhTableDef *self);
MhSpan mh_table_def_column_span(const MhTableDef *self, const MhColumnDef *column);
/* Its generated columns, and all that their definitions name, directly or through others. The MhColumnDefs are
 * borrowed, and in the table's order. */
GPtrArray *mh_table_def_generating_columns(const MhTableDef *self, gboolean only_stored);
/* Whether it has an AUTO_INCREMENT that ALTER TABLE can move on. ARCHIVE would refuse its own rows as it copied them.
 */
gboolean mh_table_has_settable_counter(const MhTableDef *self);
/* The highest value of an integer column. */
guint64 mh_column_highest(const MhColumnDef *column);
/* Gives a column of numbers its precision, scale and sign. */
void mh_column_describe_range(MhColumn *column, const MhColumnDef *declared);
/* The database of the table that a foreign key refers to. `own` is that of the table that has the key. */
const char *mh_foreign_key_database(const MhElement *key, const char *own);
/* The significant digits of a number, quoted or not. */
guint mh_span_digits(MhSpan span);
/* The bytes that a string or hex literal stands for, or NULL for anything else. */
GString *mh_span_literal_value(MhSpan span);

/* Fills in the table's columns, key, engine and versioning. The ENUM and SET columns named in `by_position`, which
 * may be NULL, are carried as numbers. Fails on what cannot be carried exactly. */
gboolean mh_table_describe(MhObject *table, const MhTableDef *definition, GHashTable *by_position, GError **error);

/* Whether a value carried as `from` either arrives in `to` unchanged, or makes the server warn. */
gboolean mh_column_fits(const MhColumn *from, const MhColumnDef *to);
/* FALSE for types that no foreign key can join. */
gboolean mh_column_can_refer(const MhColumnDef *child, const MhColumnDef *parent);
