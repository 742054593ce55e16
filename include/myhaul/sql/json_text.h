/* MySQL's JSON, as it is carried: the text that the server prints, with tabs before each value that would be another
 * if that text were parsed. A tab is white space to any reader of JSON, and the server never prints one. */
#pragma once

#include "myhaul/model/catalog.h"

#define MH_JSON_MOST_DEPTH 100

/* The number of tabs. */
typedef enum {
    MH_JSON_UNMARKED,
    /* An integer of the other signedness than the parser would choose; a DOUBLE that the parser may miss by a bit; or a
     * string that is what it looks like: a DATE, a TIME, a DATETIME, or bytes in base64. */
    MH_JSON_AS_IT_LOOKS,
    /* A number that is a DECIMAL, or a string that is a TIMESTAMP. */
    MH_JSON_AS_ITS_TWIN,
} MhJsonMark;

typedef enum {
    MH_JSON_END,
    MH_JSON_BROKEN,
    MH_JSON_OBJECT, /* its opening bracket */
    MH_JSON_ARRAY,
    MH_JSON_CLOSE,
    MH_JSON_KEY,
    MH_JSON_STRING,
    MH_JSON_INTEGER,
    MH_JSON_FRACTION, /* a number with a point or an exponent */
    MH_JSON_WORD,     /* true, false or null */
} MhJsonTokenKind;

typedef struct {
    MhJsonTokenKind kind;
    MhValue text; /* quotes included */
    MhJsonMark mark;
    const char *end; /* of the document */
} MhJsonToken;

/* Stands before the first token. */
MhJsonToken mh_json_start(MhValue document);
/* Passes over commas and colons. Returns FALSE at the end, and at what is no JSON. */
gboolean mh_json_advance(MhJsonToken *token);

/* What a string could be, going by its text. */
typedef enum {
    MH_JSON_LOOKS_PLAIN,
    MH_JSON_LOOKS_DATE,
    MH_JSON_LOOKS_TIME,
    MH_JSON_LOOKS_DATETIME,
    MH_JSON_LOOKS_OPAQUE,
} MhJsonLook;

/* These take a string with its quotes. */
MhJsonLook mh_json_look(MhValue string);
/* The bytes of an opaque value, and the server's number for the type of column that they came from. */
GString *mh_json_opaque_bytes(MhValue string, guint *column_type);

/* Whether the server's parser takes this integer for an unsigned one. */
gboolean mh_json_parses_as_unsigned(MhValue integer);
/* Whether only the server can tell the type of this token. */
gboolean mh_json_is_ambiguous(const MhJsonToken *token);
/* Appends an ambiguous value as it is carried. `type` is its JSON_TYPE(); returns FALSE if that cannot be so. */
gboolean mh_json_append_typed(GString *out, const MhJsonToken *token, MhValue type);

gboolean mh_column_is_json(const MhColumn *column);
/* Whether the value is a document with marks. It takes NULL. */
gboolean mh_value_is_typed_json(const MhColumn *column, MhValue value);
/* Appends a document without its marks, as the server prints it. */
void mh_json_append_plain(GString *out, MhValue document);

/* Whether it has no marks, and no number that the server's parser may miss by a bit. */
gboolean mh_json_parses_exactly(MhValue document);
/* Whether JSON without marks shows a sign of a value that the server would print otherwise after parsing it. */
gboolean mh_json_looks_lossy(MhValue document);
