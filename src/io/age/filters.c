/* An age file's payload: a nonce, then blocks that are sealed one by one, the last marked as such. */
#include "private.h"

#define BLOCK_SIZE ((gsize)64 * 1024)
#define SEALED_BLOCK_SIZE (BLOCK_SIZE + MH_AGE_TAG_SIZE)
#define SALT_SIZE 16

typedef struct {
    const MhKeys *keys;
    gboolean has_begun;
    MhAgeKey key;
    guint64 blocks;
} Payload;

static gboolean
begin_payload(Payload *payload, const guint8 *file_key, const void *salt)
{
    payload->has_begun = mh_age_derive(file_key, MH_AGE_FILE_KEY_SIZE, salt, SALT_SIZE, "payload", &payload->key);
    return payload->has_begun;
}

static void
next_nonce(Payload *payload, gboolean is_last, guint8 nonce[MH_AGE_NONCE_SIZE])
{
    guint64 number = GUINT64_TO_BE(payload->blocks);
    payload->blocks++;
    memset(nonce, 0, MH_AGE_NONCE_SIZE);
    memcpy(nonce + MH_AGE_NONCE_SIZE - 1 - sizeof number, &number, sizeof number);
    nonce[MH_AGE_NONCE_SIZE - 1] = is_last ? 1 : 0;
}

static gboolean
fail_in_library(GError **error)
{
    return mh_fail(error, MH_ERROR_FAILED, "OpenSSL cannot do X25519, HKDF or ChaCha20-Poly1305, which age needs");
}

typedef struct {
    MhSink sink;
    MhSink *next;
    Payload payload;
    gsize buffered;
    guint8 block[SEALED_BLOCK_SIZE];
} EncryptSink;

static gboolean
write_header(EncryptSink *self, GError **error)
{
    guint8 file_key[MH_AGE_FILE_KEY_SIZE];
    char salt[SALT_SIZE];
    if (!mh_age_random(file_key, sizeof file_key))
        return fail_in_library(error);
    if (!mh_age_random(salt, sizeof salt))
        return fail_in_library(error);
    g_autoptr(GString) header = mh_age_header_new(self->payload.keys, file_key);
    if (header == NULL || !begin_payload(&self->payload, file_key, salt))
        return fail_in_library(error);
    g_string_append_len(header, salt, sizeof salt);
    return self->next->write(self->next, header->str, header->len, error);
}

static gboolean
write_block(EncryptSink *self, gboolean is_last, GError **error)
{
    if (!self->payload.has_begun && !write_header(self, error))
        return FALSE;
    guint8 nonce[MH_AGE_NONCE_SIZE];
    next_nonce(&self->payload, is_last, nonce);
    gsize length = self->buffered;
    self->buffered = 0;
    if (!mh_age_seal(&self->payload.key, nonce, self->block, length))
        return fail_in_library(error);
    return self->next->write(self->next, self->block, length + MH_AGE_TAG_SIZE, error);
}

static gboolean
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    EncryptSink *self = (EncryptSink *)sink;
    for (gsize done = 0; done < length;) {
        /* A full block waits until more comes, since it may be the last. */
        if (self->buffered == BLOCK_SIZE && !write_block(self, FALSE, error))
            return FALSE;
        gsize step = MIN(length - done, BLOCK_SIZE - self->buffered);
        memcpy(self->block + self->buffered, (const char *)data + done, step);
        self->buffered += step;
        done += step;
    }
    return TRUE;
}

static gboolean
sink_finish(MhSink *sink, GError **error)
{
    EncryptSink *self = (EncryptSink *)sink;
    if (!write_block(self, TRUE, error))
        return FALSE;
    return self->next->finish(self->next, error);
}

static void
sink_free(MhSink *sink)
{
    mh_sink_free(((EncryptSink *)sink)->next);
    g_free(sink);
}

MhSink *
mh_encrypt_sink_new(MhSink *next, const MhKeys *keys)
{
    EncryptSink *self = g_new0(EncryptSink, 1);
    self->sink = (MhSink){ .write = sink_write, .finish = sink_finish, .free = sink_free };
    self->next = next;
    self->payload.keys = keys;
    return &self->sink;
}

typedef struct {
    MhSource source;
    MhWindow window; /* owns its source; blocks are opened in it */
    Payload payload;
    gboolean has_ended;
    const guint8 *plain;
    gsize plain_left;
} DecryptSource;

/* Returns the bytes buffered, which are fewer than `wanted` only at the end, or -1. */
static gssize
gather(MhWindow *window, gsize wanted, GError **error)
{
    gssize added = 1;
    while (added > 0 && window->end - window->start < wanted)
        added = mh_window_fill(window, error);
    return added < 0 ? -1 : (gssize)(window->end - window->start);
}

static gboolean
fail_altered(GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "it cannot be decrypted: it was altered or cut short");
}

static gboolean
read_header(DecryptSource *self, GError **error)
{
    MhWindow *window = &self->window;
    guint8 file_key[MH_AGE_FILE_KEY_SIZE];
    if (!mh_age_header_read(window, self->payload.keys, file_key, error))
        return FALSE;
    gssize buffered = gather(window, SALT_SIZE, error);
    if (buffered < SALT_SIZE)
        return buffered >= 0 && fail_altered(error);
    window->start += SALT_SIZE;
    return begin_payload(&self->payload, file_key, window->buffer + window->start - SALT_SIZE) ||
           fail_in_library(error);
}

static gboolean
read_block(DecryptSource *self, GError **error)
{
    MhWindow *window = &self->window;
    gssize buffered = gather(window, SEALED_BLOCK_SIZE + 1, error);
    if (buffered < 0)
        return FALSE;
    gboolean is_last = (gsize)buffered <= SEALED_BLOCK_SIZE;
    gsize size = MIN((gsize)buffered, SEALED_BLOCK_SIZE);
    /* Only an empty file has an empty block. */
    if (size < MH_AGE_TAG_SIZE + (gsize)(self->payload.blocks > 0))
        return fail_altered(error);

    guint8 nonce[MH_AGE_NONCE_SIZE];
    next_nonce(&self->payload, is_last, nonce);
    guint8 *block = (guint8 *)window->buffer + window->start;
    if (!mh_age_unseal(&self->payload.key, nonce, block, size - MH_AGE_TAG_SIZE))
        return fail_altered(error);
    window->start += size;
    self->plain = block;
    self->plain_left = size - MH_AGE_TAG_SIZE;
    self->has_ended = is_last;
    return TRUE;
}

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    DecryptSource *self = (DecryptSource *)source;
    g_autoptr(GError) failure = NULL;
    if (!self->payload.has_begun && !read_header(self, &failure)) {
        /* A damaged stanza looks like one for another key. The layers below can tell. */
        if (failure->domain != MH_WRONG_KEY_ERROR ||
            mh_source_drain(self->window.source, NULL, G_MAXUINT64, NULL, error))
            mh_propagate(&failure, error);
        return -1;
    }
    if (self->plain_left == 0 && !self->has_ended && !read_block(self, error))
        return -1;
    gsize length = MIN(size, self->plain_left);
    memcpy(buffer, self->plain, length);
    self->plain += length;
    self->plain_left -= length;
    return (gssize)length;
}

static void
source_free(MhSource *source)
{
    DecryptSource *self = (DecryptSource *)source;
    mh_source_free(self->window.source);
    mh_window_clear(&self->window);
    g_free(self);
}

MhSource *
mh_decrypt_source_new(MhSource *next, const MhKeys *keys)
{
    DecryptSource *self = g_new0(DecryptSource, 1);
    self->source = (MhSource){ .read = source_read, .free = source_free };
    self->window = (MhWindow){ .source = next, .limit = SEALED_BLOCK_SIZE };
    self->payload.keys = keys;
    return &self->source;
}
