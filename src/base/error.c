#include "myhaul/base/error.h"

#include <errno.h>

#include "myhaul/base/mutex.h"

#define FIRST_ERROR_KEY "myhaul-first-error"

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

void
mh_cancel_with_error(GCancellable *cancellable, const GError *cause)
{
    if (g_cancellable_is_cancelled(cancellable))
        return;
    GError *copy = g_error_copy(cause);
    MH_HAND_OVER(cancellable);
    if (!g_object_replace_data(G_OBJECT(cancellable), FIRST_ERROR_KEY, NULL, copy, (GDestroyNotify)g_error_free, NULL))
        g_error_free(copy);
    g_cancellable_cancel(cancellable);
}

const GError *
mh_first_error(GCancellable *cancellable)
{
    const GError *first = g_object_get_data(G_OBJECT(cancellable), FIRST_ERROR_KEY);
    MH_TAKE_OVER(cancellable);
    return first;
}

gboolean
mh_fail_with_first_error(GCancellable *cancellable, GError **error)
{
    const GError *first = mh_first_error(cancellable);
    if (first != NULL) {
        g_clear_error(error);
        g_propagate_error(error, g_error_copy(first));
    }
    return FALSE;
}

static void
cancel_too(G_GNUC_UNUSED GCancellable *cancellable, gpointer other)
{
    g_cancellable_cancel(other);
}

MhScope *
mh_scope_new(GCancellable *whole)
{
    MhScope *self = g_new(MhScope, 1);
    *self = (MhScope){ g_cancellable_new(), g_object_ref(whole), 0 };
    self->link = g_cancellable_connect(whole, G_CALLBACK(cancel_too), self->cancellable, NULL);
    return self;
}

void
mh_scope_free(MhScope *self)
{
    g_cancellable_disconnect(self->whole, self->link);
    g_object_unref(self->whole);
    g_object_unref(self->cancellable);
    g_free(self);
}

gboolean
mh_pause(guint milliseconds, GCancellable *cancellable, GError **error)
{
    const gint64 step = 20 * G_TIME_SPAN_MILLISECOND;
    gint64 end = g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
    for (gint64 left = 0; (left = end - g_get_monotonic_time()) > 0 && !g_cancellable_is_cancelled(cancellable);)
        g_usleep((gulong)MIN(left, step));
    return !g_cancellable_set_error_if_cancelled(cancellable, error);
}

gboolean
mh_propagate(GError **failure, GError **error)
{
    if (*failure == NULL)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(failure));
    return FALSE;
}
