#include "alphabets.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define BYTES 256
#define CHARACTERS 0x10000

struct MhAlphabet {
    guint8 bytes[CHARACTERS]; /* 0 for a character that it lacks, and for NUL */
};

struct MhAlphabets {
    MhConn *conn;
    GHashTable *by_charset; /* to an MhAlphabet, or to NULL */
};

MhAlphabets *
mh_alphabets_new(MhConn *conn)
{
    MhAlphabets *self = g_new(MhAlphabets, 1);
    *self = (MhAlphabets){ .conn = conn, .by_charset = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
    return self;
}

void
mh_alphabets_free(MhAlphabets *self)
{
    g_hash_table_unref(self->by_charset);
    g_free(self);
}

/* `characters` is what each byte stands for, in UCS-2, and `bytes` what the server makes of those again. Either has a
 * question mark where there is no match. */
static MhAlphabet *
make_alphabet(MhValue characters, MhValue bytes)
{
    if (characters.length != (gsize)2 * BYTES || bytes.length != BYTES)
        return NULL;
    MhAlphabet *alphabet = g_new0(MhAlphabet, 1);
    for (gsize i = 0; i < BYTES; i++) {
        guint character = (guint)(guint8)characters.data[2 * i] << 8 | (guint8)characters.data[2 * i + 1];
        if ((character == '?') == (bytes.data[i] == '?'))
            alphabet->bytes[character] = (guint8)bytes.data[i];
    }
    return alphabet;
}

static gboolean
learn(MhAlphabets *self, const char *charset, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (guint byte = 0; byte < BYTES; byte++)
        g_string_append_printf(all, "%02x", byte);
    g_autoptr(MhResult) row = mh_conn_query_unless_refused(
        self->conn, error,
        "SELECT CAST(text AS BINARY), CAST(CONVERT(text USING %N) AS BINARY)"
        " FROM (SELECT CONVERT(CONVERT(UNHEX(%S) USING %N) USING ucs2) AS text FROM information_schema.CHARACTER_SETS"
        " WHERE CHARACTER_SET_NAME = %S AND MAXLEN = 1) AS alphabet",
        charset, all->str, charset, charset);
    if (row == NULL)
        return FALSE;
    MhAlphabet *alphabet = mh_result_next(row) ? make_alphabet(mh_result_value(row, 0), mh_result_value(row, 1)) : NULL;
    g_hash_table_insert(self->by_charset, g_strdup(charset), alphabet);
    return TRUE;
}

gboolean
mh_alphabets_learn(MhAlphabets *self, const MhObject *table, GError **error)
{
    MH_FOREACH (const MhColumn, column, table->columns) {
        if (column->encoding != MH_ENCODING_TEXT || mh_charset_is_utf8(column->charset))
            continue;
        if (!g_hash_table_contains(self->by_charset, column->charset) && !learn(self, column->charset, error))
            return FALSE;
    }
    return TRUE;
}

const MhAlphabet *
mh_alphabets_find(const MhAlphabets *self, const char *charset)
{
    return g_hash_table_lookup(self->by_charset, charset);
}

gboolean
mh_alphabet_encode(const MhAlphabet *self, MhValue utf8, GString *out)
{
    if (!mh_is_utf8(utf8.data, utf8.length))
        return FALSE;
    char *end = mh_string_reserve(g_string_truncate(out, 0), utf8.length);
    for (const char *at = utf8.data; at < utf8.data + utf8.length; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character >= CHARACTERS || (self->bytes[character] == 0 && character != 0))
            return FALSE;
        *end++ = (char)self->bytes[character];
    }
    mh_string_advance(out, end);
    return TRUE;
}
