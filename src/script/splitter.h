/* Cuts a script into statements, as the stock client does. Of the client's own commands it knows DELIMITER and USE. */
#pragma once

#include "myhaul/io/stream.h"
#include "myhaul/sql/dialect.h"

/* It only tells MariaDB's client to refuse commands, as we do anyway. */
#define MH_SANDBOX_COMMENT "/*M!999999"

typedef enum {
    MH_PIECE_END,
    MH_PIECE_COMMENT, /* a line between statements */
    MH_PIECE_STATEMENT,
    MH_PIECE_REST, /* a last statement that has no delimiter */
} MhPieceKind;

typedef struct {
    MhPieceKind kind;
    const char *text;
    gsize length;
    guint64 line;
} MhScriptPiece;

typedef struct MhSplitter MhSplitter;

/* Takes over `text`. */
MhSplitter *mh_splitter_new(MhSource *text);
/* The piece lasts until the next call. */
gboolean mh_splitter_next(MhSplitter *self, MhSqlDialect dialect, MhScriptPiece *piece, GError **error);
void mh_splitter_free(MhSplitter *self);
