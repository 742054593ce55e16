/* Parses the LOAD DATA statements that describe mydumper's .dat files. */
#pragma once

#include <glib.h>

/* What becomes of a field on its way to its column. */
typedef enum {
    MH_USE_AS_IT_IS,
    MH_USE_FROM_HEX,
    MH_USE_AS_NUMBER,
    MH_USE_AS_UTF8,
} MhFieldUse;

typedef struct {
    char *file;
    char *table;
    char *charset; /* or NULL */
    gboolean replaces;
    GString *field_end;
    GString *line_start;
    GString *line_end;
    char quote; /* these two may be NUL, for none */
    char escape;
    guint64 skipped_lines;
    GPtrArray *columns; /* their names, for each field; NULL if it names none */
    GArray *uses;       /* MhFieldUse, for each field */
} MhLoadData;

/* NULL for a statement that is no LOAD DATA, or has an expression other than those. */
MhLoadData *mh_load_data_parse(const char *text, gsize length, const char *sql_mode);
void mh_load_data_free(MhLoadData *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhLoadData, mh_load_data_free)
