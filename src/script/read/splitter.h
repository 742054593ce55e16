/* Cuts a script into statements, as the mysql client does. Of the client's own commands it knows DELIMITER and USE. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/sql/dialect.h"

/* mariadb-dump begins with this. It tells the client to refuse its own commands, which myhaul does anyway. */
#define MH_SANDBOX_COMMENT "/*M!999999"

typedef enum {
    MH_ITEM_END,
    MH_ITEM_COMMENT, /* a line between statements */
    MH_ITEM_STATEMENT,
    MH_ITEM_UNTERMINATED, /* a last statement that has no delimiter */
} MhScriptItemKind;

typedef struct {
    MhScriptItemKind kind;
    const char *text;
    gsize length;
    guint64 line;
} MhScriptItem;

typedef struct MhSplitter MhSplitter;

/* Takes over `text`. */
MhSplitter *mh_splitter_new(MhSource *text);
/* The item lasts until the next call. */
gboolean mh_splitter_next(MhSplitter *self, MhSqlDialect dialect, MhScriptItem *item, GError **error);
void mh_splitter_free(MhSplitter *self);
