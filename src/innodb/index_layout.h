/* A table's fields and indexes: what the .cfg file says, checked against the definition. */
#pragma once

#include "field.h"

typedef struct {
    const MhField *field;
    guint position;   /* of the field */
    guint prefix;     /* bytes, or 0 */
    guint fixed_size; /* or 0, if the record holds its length */
    gboolean descending;
    gboolean is_word; /* its stored value is at the start of eight bytes that can be read */
} MhKeyField;

typedef struct {
    const char *name;
    guint64 id;
    guint32 root;
    gboolean is_clustered;
    MhKeyField *parts;
    guint part_count;
    guint key_parts;    /* those that order it, and that a node pointer holds */
    guint unique_parts; /* those in which rows must differ unless one is NULL, or 0 */
    guint null_bytes;
    gboolean has_prefix;
    gboolean is_plain; /* its key parts are of fixed size, and compare as their bytes do */
    guint key_size;    /* if so, their bytes */
    guint unique_size; /* and those of the unique parts */
} MhIndex;

/* These follow the fields of the dump's columns, which are in its order. */
enum {
    DATA_ROW_ID,
    DATA_TRX_ID,
    DATA_ROLL_PTR,
    DATA_N_SYS_COLS,
};

#define COMPACT_LOCAL_PREFIX 768

typedef struct {
    MhField *fields;
    guint column_count;
    MhIndex *indexes; /* the clustered one first */
    guint index_count;
    guint local_prefix; /* the bytes that a record keeps of a value that lies off the page */
} MhTableLayout;

/* Borrows what `plan` does. */
MhTableLayout *mh_table_layout_new(const MhBuildPlan *plan, GError **error);
void mh_table_layout_free(MhTableLayout *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhTableLayout, mh_table_layout_free)
