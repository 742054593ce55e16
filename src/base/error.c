#include "myhaul/base/error.h"

#include <errno.h>

GQuark
mh_error_quark(void)
{
    return g_quark_from_static_string("myhaul-error");
}

#define FORMAT_ARGUMENTS(text, format)                                                                                 \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    g_autofree char *text = g_strdup_vprintf(format, arguments); /* NOLINT(bugprone-macro-parentheses) */              \
    va_end(arguments)

gboolean
mh_fail(GError **error, MhErrorCode code, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_set_error_literal(error, MH_ERROR, (int)code, text);
    return FALSE;
}

gboolean
mh_fail_errno(GError **error, int number, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_set_error(error, G_IO_ERROR, (int)g_io_error_from_errno(number == EDQUOT ? ENOSPC : number), "%s: %s", text,
                g_strerror(number));
    return FALSE;
}

gboolean
mh_fail_while(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    g_prefix_error(error, "%s: ", text);
    return FALSE;
}

gboolean
mh_fail_hint(GError **error, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, format);
    if (error != NULL && *error != NULL) {
        g_autofree char *cause = (*error)->message;
        (*error)->message = g_strconcat(cause, g_str_has_suffix(cause, ".") ? " " : ". ", text, NULL);
    }
    return FALSE;
}

int
mh_error_exit_status(const GError *error)
{
    return error->domain == MH_ERROR ? error->code : MH_ERROR_FAILED;
}

gboolean
mh_propagate(GError **failure, GError **error)
{
    if (*failure == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(failure));
    return FALSE;
}

gboolean
mh_propagate_unless(GError **failure, GQuark domain, int code, GError **error)
{
    return g_error_matches(*failure, domain, code) || mh_propagate(failure, error);
}
