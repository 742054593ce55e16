/* The lock is written under a condition, so that of two runs only one wins, and is read back, for stores that ignore
 * conditions. Its age is judged by the store's clock alone. */
#include <curl/curl.h>
#include <jansson.h>

#include "io/drivers.h"
#include "myhaul/base/mutex.h"
#include "objects.h"

#define RENEWALS_PER_LEASE 4
#define SHORTEST_LEASE 2
#define MOST_ROUNDS 5

struct MhS3Lease {
    MhS3 *s3;
    char *key;
    char *holder;
    guint seconds;
    pthread_mutex_t lock;
    json_int_t renewals; /* gives each write another ETag */
    gboolean has_keeper;
    pthread_t keeper;
    MhScope *keeping; /* ends with the run too, which must not wait for a renewal */
};

typedef struct {
    MhS3Reply *reply; /* NULL if there is no lock */
    json_t *content;
    gboolean is_ours;
} Sight;

static void
sight_clear(Sight *sight)
{
    g_clear_pointer(&sight->reply, mh_s3_reply_free);
    json_decref(sight->content);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sight, sight_clear)

/* One request that stalls must not cost the lease. */
static guint
patience(const MhS3Lease *self)
{
    return MAX(self->seconds / RENEWALS_PER_LEASE, SHORTEST_LEASE);
}

static gboolean
look(const MhS3Lease *self, Sight *sight, GCancellable *cancellable, GError **error)
{
    g_autoptr(GError) failure = NULL;
    sight->reply = mh_s3_send(self->s3, &(MhS3Request){ .method = "GET", .key = self->key, .timeout = patience(self) },
                              cancellable, &failure);
    if (sight->reply == NULL)
        return g_error_matches(failure, MH_S3_ERROR, MH_S3_MISSING) || mh_propagate(&failure, error);
    sight->content = json_loadb(sight->reply->body->str, sight->reply->body->len, 0, NULL);
    sight->is_ours = g_strcmp0(json_string_value(json_object_get(sight->content, "token")), mh_s3_token(self->s3)) == 0;
    return TRUE;
}

static gboolean
check_expired(const MhS3Lease *self, const Sight *sight, GError **error)
{
    const char *now = g_hash_table_lookup(sight->reply->headers, "date");
    const char *written = g_hash_table_lookup(sight->reply->headers, "last-modified");
    time_t now_time = now != NULL ? curl_getdate(now, NULL) : -1;
    time_t written_time = written != NULL ? curl_getdate(written, NULL) : -1;
    if (now_time < 0 || written_time < 0)
        return mh_fail(error, MH_ERROR_BUSY, "the store does not say how old it is. If no run is at work, remove it");
    json_int_t stated = json_integer_value(json_object_get(sight->content, "lease"));
    gint64 left = (stated > 0 && stated <= G_MAXINT ? stated : self->seconds) + 1 - (now_time - written_time);
    const char *holder = json_string_value(json_object_get(sight->content, "holder"));
    return left <= 0 || mh_fail(error, MH_ERROR_BUSY,
                                "another run holds it (%.200s). Try later: if that run is dead, its lock expires in "
                                "%" G_GINT64_FORMAT " s",
                                holder != NULL ? holder : "unknown", left);
}

/* That another write came first is no failure: the next look shows whose. */
static gboolean
write_over(const MhS3Lease *self, const Sight *sight, GCancellable *cancellable, GError **error)
{
    json_auto_t *json = json_pack("{sssssIsI}", "holder", self->holder, "token", mh_s3_token(self->s3), "lease",
                                  (json_int_t)self->seconds, "renewals", self->renewals);
    g_autofree char *text = json_dumps(json, 0);
    g_autoptr(GString) body = g_string_new(text);
    MhS3Request request = { .method = "PUT",
                            .key = self->key,
                            .condition = { "if-none-match", "*" },
                            .body = body,
                            .timeout = patience(self) };
    if (sight->reply != NULL)
        request.condition = (MhS3Pair){ "if-match", g_hash_table_lookup(sight->reply->headers, "etag") };
    g_autoptr(GError) failure = NULL;
    g_autoptr(MhS3Reply) reply = mh_s3_send(self->s3, &request, cancellable, &failure);
    return reply != NULL || g_error_matches(failure, MH_S3_ERROR, MH_S3_UNMET) ||
           g_error_matches(failure, MH_S3_ERROR, MH_S3_MISSING) || mh_propagate(&failure, error);
}

static gboolean
claim(MhS3Lease *self, gboolean is_first, GCancellable *cancellable, GError **error)
{
    self->renewals++;
    for (guint round = 0; round < MOST_ROUNDS; round++) {
        g_auto(Sight) sight = { 0 };
        if (!look(self, &sight, cancellable, error))
            return FALSE;
        if (sight.is_ours && json_integer_value(json_object_get(sight.content, "renewals")) == self->renewals)
            return TRUE;
        if (!sight.is_ours && !is_first)
            return mh_fail(error, MH_ERROR_BUSY, "it has expired or was removed, so another run may be at work");
        if ((!sight.is_ours && sight.reply != NULL && !check_expired(self, &sight, error)) ||
            !write_over(self, &sight, cancellable, error))
            return FALSE;
    }
    return mh_fail(error, MH_ERROR_BUSY, "it keeps changing. Try later");
}

static gboolean
claim_and_explain(MhS3Lease *self, gboolean is_first, GCancellable *cancellable, GError **error)
{
    MH_LOCK_SCOPE(&self->lock);
    return claim(self, is_first, cancellable, error) ||
           mh_fail_while(error, "the lock " MH_S3_SCHEME "%s/%s", mh_s3_bucket(self->s3), self->key);
}

gboolean
mh_s3_lease_renew(MhS3Lease *self, GCancellable *cancellable, GError **error)
{
    return claim_and_explain(self, FALSE, cancellable, error);
}

/* A failure here is found again by the renewal that precedes each step that needs the lock. */
static void *
keep(void *data)
{
    MhS3Lease *self = data;
    while (mh_pause(self->seconds * 1000 / RENEWALS_PER_LEASE, self->keeping->cancellable, NULL))
        mh_s3_lease_renew(self, self->keeping->cancellable, NULL);
    return NULL;
}

static gboolean
start_keeper(MhS3Lease *self, GError **error)
{
    int failure = pthread_create(&self->keeper, NULL, keep, self);
    self->has_keeper = failure == 0;
    return self->has_keeper || mh_fail_errno(error, failure, "cannot start a thread");
}

MhS3Lease *
mh_s3_lease_new(MhS3 *s3, const char *key, guint seconds, GError **error)
{
    g_autofree char *holder = mh_lock_holder_describe();
    MhS3Lease *self = g_new0(MhS3Lease, 1);
    self->s3 = s3;
    self->key = g_strdup(key);
    self->holder = g_utf8_make_valid(holder, -1);
    self->seconds = MAX(seconds, SHORTEST_LEASE);
    self->keeping = mh_scope_new(mh_s3_options(s3)->cancellable);
    pthread_mutex_init(&self->lock, NULL);
    if (!claim_and_explain(self, TRUE, mh_s3_options(s3)->cancellable, error) || !start_keeper(self, error))
        g_clear_pointer(&self, mh_s3_lease_free);
    return self;
}

static void
release(const MhS3Lease *self)
{
    g_auto(Sight) sight = { 0 };
    g_autoptr(GError) failure = NULL;
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    g_ptr_array_add(keys, self->key);
    if (look(self, &sight, NULL, &failure) && sight.is_ours)
        mh_s3_remove(self->s3, "", keys, NULL, &failure);
    if (failure != NULL && self->has_keeper)
        mh_log(mh_s3_options(self->s3)->log, MH_LOG_WARNING, "the lock %s stays until it expires in %u s: %s",
               self->key, self->seconds, failure->message);
}

void
mh_s3_lease_free(MhS3Lease *self)
{
    g_cancellable_cancel(self->keeping->cancellable);
    if (self->has_keeper)
        pthread_join(self->keeper, NULL);
    release(self);
    mh_scope_free(self->keeping);
    pthread_mutex_destroy(&self->lock);
    g_free(self->holder);
    g_free(self->key);
    g_free(self);
}
