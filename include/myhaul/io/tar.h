/* The tar format, by hand since libarchive neither writes nor shows a pax comment. */
#pragma once

#include "myhaul/io/stream.h"

#define MH_TAR_BLOCK 512
/* Two blocks of zeros. */
#define MH_TAR_TRAILER (2 * MH_TAR_BLOCK)

/* The headers of a file that is private to its owner. `comment` may be NULL. */
GString *mh_tar_header_new(const char *path, guint64 size, const char *comment);
/* The zeros that follow a file. */
gsize mh_tar_padding(guint64 size);

typedef struct {
    char *path; /* NULL at the archive's end */
    guint64 size;
    char *comment;
    gboolean is_file;
    char *original; /* of a hard link */
} MhTarMember;

/* Replaces `self` with the next member, of a ustar, pax or GNU archive, and stops before its bytes. An archive that
 * ends before its trailer is MH_ERROR_DAMAGED. */
gboolean mh_tar_read_header(MhTarMember *self, MhSource *in, GError **error);
/* Reads those bytes, and their padding. */
GString *mh_tar_read_content(MhSource *in, guint64 size, GError **error);
void mh_tar_member_clear(MhTarMember *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MhTarMember, mh_tar_member_clear)
/* Whether these first bytes, a block of them unless there are fewer, are more like those of a tar file than of text. */
gboolean mh_tar_may_begin(const char *start, gsize length);
