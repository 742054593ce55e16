#include "myhaul/io/hash.h"

#include <openssl/evp.h>

#include "myhaul/base/bytes.h"

typedef struct {
    EVP_MD_CTX *context;
    gboolean healthy;
} Hash;

static Hash
hash_start(void)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    gboolean healthy = context != NULL && EVP_DigestInit_ex(context, EVP_sha256(), NULL) == 1;
    return (Hash){ .context = context, .healthy = healthy };
}

static void
hash_add(Hash *hash, const void *data, gsize length)
{
    hash->healthy = hash->healthy && EVP_DigestUpdate(hash->context, data, length) == 1;
}

static gboolean
hash_end(Hash *hash, char hex[MH_SHA256_HEX_LENGTH + 1], GError **error)
{
    guint8 digest[EVP_MAX_MD_SIZE];
    if (!hash->healthy || EVP_DigestFinal_ex(hash->context, digest, NULL) != 1)
        return mh_fail(error, MH_ERROR_FAILED, "OpenSSL cannot compute SHA-256");
    *mh_hex_write(hex, digest, MH_SHA256_HEX_LENGTH / 2) = '\0';
    return TRUE;
}

char *
mh_sha256(const void *data, gsize length)
{
    char hex[MH_SHA256_HEX_LENGTH + 1];
    Hash hash = hash_start();
    hash_add(&hash, data, length);
    gboolean is_done = hash_end(&hash, hex, NULL);
    EVP_MD_CTX_free(hash.context);
    /* GLib's is several times slower, but cannot fail. */
    return is_done ? g_strdup(hex) : g_compute_checksum_for_data(G_CHECKSUM_SHA256, data, length);
}

typedef struct {
    MhSink sink;
    MhSink *next;
    MhFileSum *sum;
    Hash hash;
} HashSink;

static gboolean
sink_write(MhSink *sink, const void *data, gsize length, GError **error)
{
    HashSink *self = (HashSink *)sink;
    hash_add(&self->hash, data, length);
    self->sum->size += length;
    return self->next->write(self->next, data, length, error);
}

static gboolean
sink_finish(MhSink *sink, GError **error)
{
    HashSink *self = (HashSink *)sink;
    if (!hash_end(&self->hash, self->sum->sha256, error))
        return FALSE;
    return self->next->finish(self->next, error);
}

static void
sink_free(MhSink *sink)
{
    HashSink *self = (HashSink *)sink;
    EVP_MD_CTX_free(self->hash.context);
    mh_sink_free(self->next);
    g_free(self);
}

MhSink *
mh_hash_sink_new(MhSink *next, MhFileSum *sum)
{
    HashSink *self = g_new(HashSink, 1);
    *sum = (MhFileSum){ 0 };
    *self = (HashSink){ .sink = { .write = sink_write, .finish = sink_finish, .free = sink_free },
                        .next = next,
                        .sum = sum,
                        .hash = hash_start() };
    return &self->sink;
}

typedef struct {
    MhSource source;
    MhSource *next;
    char *expected;
    Hash hash;
    char found[MH_SHA256_HEX_LENGTH + 1];
} HashSource;

static gssize
source_read(MhSource *source, void *buffer, gsize size, GError **error)
{
    HashSource *self = (HashSource *)source;
    gssize length = self->next->read(self->next, buffer, size, error);
    if (length > 0)
        hash_add(&self->hash, buffer, (gsize)length);
    if (length != 0)
        return length;

    if (self->found[0] == '\0' && !hash_end(&self->hash, self->found, error))
        return -1;
    if (strcmp(self->found, self->expected) == 0)
        return 0;
    mh_fail(error, MH_ERROR_DAMAGED, "its SHA-256 is not the one recorded, so it was altered or replaced");
    return -1;
}

static void
source_free(MhSource *source)
{
    HashSource *self = (HashSource *)source;
    EVP_MD_CTX_free(self->hash.context);
    mh_source_free(self->next);
    g_free(self->expected);
    g_free(self);
}

MhSource *
mh_hash_source_new(MhSource *next, const char *sha256)
{
    HashSource *self = g_new(HashSource, 1);
    *self = (HashSource){ .source = { .read = source_read, .free = source_free },
                          .next = next,
                          .expected = g_strdup(sha256),
                          .hash = hash_start() };
    return &self->source;
}
