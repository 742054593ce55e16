/* Writes to standard output. */
#include "report.h"

#include <errno.h>
#include <stdio.h>

gboolean
mh_output_print(const char *text, GError **error)
{
    if (fputs(text, stdout) == EOF || fflush(stdout) == EOF)
        return mh_fail_errno(error, errno, "cannot write to standard output");
    return TRUE;
}

static gboolean
output_write(G_GNUC_UNUSED MhSink *self, const void *data, gsize length, GError **error)
{
    return fwrite(data, 1, length, stdout) == length || mh_fail_errno(error, errno, "cannot write to standard output");
}

static gboolean
output_finish(G_GNUC_UNUSED MhSink *self, GError **error)
{
    return mh_output_print("", error);
}

MhSink *
mh_output_sink_new(void)
{
    return g_memdup2(&(MhSink){ .write = output_write, .finish = output_finish }, sizeof(MhSink));
}
