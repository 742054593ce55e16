/* Input: a tar archive. Checksums of its blocks are filled in, so that mutations reach the fields behind them. */
#include "fuzz.h"
#include "myhaul/io/tar.h"

#define CHECKSUM_AT 148
#define CHECKSUM_SIZE 8
#define MAGIC_AT 257

static void
mend_checksum(char *block)
{
    guint sum = 0;
    memset(block + CHECKSUM_AT, ' ', CHECKSUM_SIZE);
    for (gsize i = 0; i < MH_TAR_BLOCK; i++)
        sum += (guchar)block[i];
    g_snprintf(block + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum);
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GString) archive = g_string_new_len((const char *)data, (gssize)size);
    for (gsize at = 0; at + MH_TAR_BLOCK <= size; at += MH_TAR_BLOCK)
        if (memcmp(archive->str + at + MAGIC_AT, "ustar", strlen("ustar")) == 0)
            mend_checksum(archive->str + at);

    g_autoptr(MhSource) in = mh_memory_source_new(archive->str, size);
    g_auto(MhTarMember) member = { 0 };
    g_autoptr(GError) error = NULL;
    gboolean read = TRUE;
    while (read && (read = mh_tar_read_header(&member, in, &error)) && member.path != NULL) {
        g_autoptr(GString) content = mh_tar_read_content(in, member.size, &error);
        read = content != NULL;
        g_assert_true(!read || content->len == member.size);
    }
    assert_outcome(read, error, MH_ERROR_DAMAGED);
    return 0;
}
