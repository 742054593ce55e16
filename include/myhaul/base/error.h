/* Error kinds. Each maps to one exit status; an error from any other domain means "failed". */
#pragma once

#include <gio/gio.h>

#define MH_ERROR (mh_error_quark())
GQuark mh_error_quark(void);

/* The values are the exit statuses. */
typedef enum {
    MH_ERROR_FAILED = 1,
    MH_ERROR_USAGE = 2,   /* wrong usage or configuration; nothing was touched */
    MH_ERROR_DAMAGED = 3, /* the dump is damaged or incomplete, or the server differs from it */
    MH_ERROR_BUSY = 4,    /* try later */
} MhErrorCode;

/* Sets `error` and returns FALSE. */
gboolean mh_fail(GError **error, MhErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Sets a G_IO_ERROR reading "<format>: <strerror(number)>" and returns FALSE. */
gboolean mh_fail_errno(GError **error, int number, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Says what was being done, in front of an error that is already set, and returns FALSE. */
gboolean mh_fail_while(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends the way out to an error that is already set, and returns FALSE. */
gboolean mh_fail_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

int mh_error_exit_status(const GError *error);

/* Sleeps, unless cancelled. */
gboolean mh_pause(guint milliseconds, GCancellable *cancellable, GError **error);
/* Whether `failure` is NULL. If it is not, it is moved to `error`. */
gboolean mh_propagate(GError **failure, GError **error);

/* Cancels a run because of `cause`. The run keeps a copy as its first error, unless it was cancelled already. */
void mh_cancel_with_error(GCancellable *cancellable, const GError *cause);
/* NULL if the run was not cancelled, or for another reason than an error: by a signal, or with the run around it. */
const GError *mh_first_error(GCancellable *cancellable);
/* A thread that a cancellation has stopped fails with a mere consequence. This puts the run's first error, if there
 * is one, in place of an error that is already set, and returns FALSE. */
gboolean mh_fail_with_first_error(GCancellable *cancellable, GError **error);

/* A part of a run, which is cancelled with the whole, or alone. */
typedef struct {
    GCancellable *cancellable;
    GCancellable *whole;
    gulong link;
} MhScope;

MhScope *mh_scope_new(GCancellable *whole);
void mh_scope_free(MhScope *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhScope, mh_scope_free)
