/* Input: the file my.cnf, alone in the working directory. It is only parsed: nothing that it names is opened or
 * connected to, but for the files that it includes. */
#include "cli/options/parse.h"
#include "fuzz.h"

static gboolean
may_include_from_outside(const uint8_t *data, size_t size)
{
    return memchr(data, '!', size) != NULL && (memchr(data, '/', size) != NULL || memmem(data, size, "..", 2) != NULL);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (may_include_from_outside(data, size))
        return 0;
    IN_SANDBOX;
    put_file("my.cnf", data, (gssize)size);

    static const char *const lines[] = { "myhaul dump --defaults-file=my.cnf -o x",
                                         "myhaul load --defaults-file=my.cnf -d x" };
    for (gsize i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_auto(GStrv) argv = g_strsplit(lines[i], " ", -1);
        g_autoptr(GError) error = NULL;
        g_autoptr(MhConfig) config = mh_config_new(argv, (char *[]){ NULL }, "etc", &error);
        assert_outcome(config != NULL, error, MH_ERROR_USAGE);
        if (config != NULL) {
            g_assert_cmpint(config->action, ==, MH_ACTION_RUN);
            g_assert_cmpstr(config->location, ==, "x");
            g_assert_cmpuint(config->threads, >, 0);
        }
    }
    return 0;
}
