/* Input: an SQL script. However its bytes arrive, it must fall into the same statements. */
#include "fuzz.h"
#include "script/read/classify.h"
#include "script/read/reader.h"

static GString *
split(const uint8_t *data, size_t size, gsize step)
{
    g_autoptr(MhScript) script = mh_script_new(trickle_source_new((const char *)data, size, step), NULL, NULL);
    g_autoptr(GError) error = NULL;
    GString *seen = g_string_new(NULL);
    MhScriptStatement *statement = NULL;
    gboolean is_read = FALSE;
    while ((is_read = mh_script_next(script, &statement, &error)) && statement != NULL) {
        gboolean is_plain = statement->verb == MH_VERB_INSERT && mh_script_rows_are_plain(statement, 0);
        g_string_append_printf(seen, "[%d %d %" G_GUINT64_FORMAT "]", statement->verb, is_plain, statement->line);
        g_string_append_len(seen, statement->text, (gssize)statement->length);
    }
    assert_outcome(is_read, error, MH_ERROR_DAMAGED);
    return g_string_append_c(seen, is_read ? '.' : '!');
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) at_once = split(data, size, G_MAXSIZE);
    g_autoptr(GString) trickled = split(data, size, 1 + size % 7);
    g_assert_true(g_string_equal(at_once, trickled));
    return 0;
}
