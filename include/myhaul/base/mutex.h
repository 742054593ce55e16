/* A mutex held for a scope. POSIX's rather than GLib's, which is a bare futex that ThreadSanitizer cannot see. */
#pragma once

#include <glib.h>
#include <pthread.h>

/* Tell ThreadSanitizer of a handover that GLib makes safe. */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define MH_HAND_OVER(pointer) __tsan_release(pointer)
#define MH_TAKE_OVER(pointer) __tsan_acquire(pointer)
#endif
#endif
#ifndef MH_HAND_OVER
#define MH_HAND_OVER(pointer) ((void)(pointer))
#define MH_TAKE_OVER(pointer) ((void)(pointer))
#endif

/* Drops a reference to an atomic box. `clear` starts with MH_TAKE_OVER, since any holder may be the last. */
static inline void
mh_box_release(gpointer box, GDestroyNotify clear)
{
    MH_HAND_OVER(box);
    g_atomic_rc_box_release_full(box, clear);
}

typedef pthread_mutex_t MhMutexGuard;

static inline MhMutexGuard *
mh_mutex_guard_new(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void
mh_mutex_guard_free(MhMutexGuard *guard)
{
    pthread_mutex_unlock(guard);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhMutexGuard, mh_mutex_guard_free)

#define MH_LOCK_SCOPE(mutex) G_GNUC_UNUSED g_autoptr(MhMutexGuard) scope_guard = mh_mutex_guard_new(mutex)

static inline void
mh_cond_wait_for(pthread_cond_t *condition, pthread_mutex_t *mutex, guint milliseconds)
{
    gint64 end = g_get_real_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
    struct timespec deadline = { .tv_sec = end / G_USEC_PER_SEC, .tv_nsec = end % G_USEC_PER_SEC * 1000 };
    pthread_cond_timedwait(condition, mutex, &deadline);
}
