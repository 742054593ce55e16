#include "myhaul/io/tar.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/text.h"

#define READ_STEP ((gsize)1024 * 1024)
#define LONGEST_EXTENSION ((guint64)16 * 1024 * 1024)
#define LARGEST_MEMBER ((guint64)1 << 60)
#define LARGEST_OCTAL_SIZE 077777777777

typedef struct {
    char name[100];
    char mode[8];
    char owner[8];
    char group[8];
    char size[12];
    char time[12];
    char checksum[8];
    char type;
    char link[100];
    char magic[8];
    char names_and_device[80];
    char prefix[155];
    char rest[12];
} Header;
G_STATIC_ASSERT(sizeof(Header) == MH_TAR_BLOCK);

static const char posix_magic[8] = { 'u', 's', 't', 'a', 'r', '\0', '0', '0' };

gsize
mh_tar_padding(guint64 size)
{
    return (gsize)(-size % MH_TAR_BLOCK);
}

static guint
checksum_of(Header header)
{
    memset(header.checksum, ' ', sizeof header.checksum);
    guint sum = 0;
    for (gsize i = 0; i < sizeof header; i++)
        sum += ((const guint8 *)&header)[i];
    return sum;
}

static void
append_header(GString *out, char type, const char *name, guint64 size)
{
    Header header = { .mode = "0000600", .owner = "0000000", .group = "0000000", .type = type };
    g_strlcpy(header.name, name, sizeof header.name);
    memcpy(header.magic, posix_magic, sizeof header.magic);
    g_snprintf(header.size, sizeof header.size, "%011" G_GINT64_MODIFIER "o", MIN(size, LARGEST_OCTAL_SIZE));
    g_snprintf(header.time, sizeof header.time, "%011" G_GINT64_MODIFIER "o", (guint64)mh_time_now());
    g_snprintf(header.checksum, sizeof header.checksum, "%06o", checksum_of(header));
    g_string_append_len(out, (const char *)&header, sizeof header);
}

/* A record begins with its length, which counts its own digits. */
static void
append_record(GString *out, const char *key, const char *value)
{
    gsize rest = strlen(key) + strlen(value) + strlen(" =\n");
    gsize length = rest + 1;
    for (gsize limit = 10; length >= limit; limit *= 10)
        length++;
    g_string_append_printf(out, "%zu %s=%s\n", length, key, value);
}

GString *
mh_tar_header_new(const char *path, guint64 size, const char *comment)
{
    static const char zeros[MH_TAR_BLOCK] = { 0 };
    g_autoptr(GString) records = g_string_new(NULL);
    g_autofree char *digits = g_strdup_printf("%" G_GUINT64_FORMAT, size);
    /* A name that is not ASCII stays in the header, where no tar converts it by the locale. */
    if (strlen(path) >= sizeof((Header *)NULL)->name)
        append_record(records, "path", path);
    if (size >= LARGEST_OCTAL_SIZE)
        append_record(records, "size", digits);
    if (comment != NULL)
        append_record(records, "comment", comment);

    GString *out = g_string_new(NULL);
    if (records->len > 0) {
        append_header(out, 'x', "PaxHeader", records->len);
        g_string_append_len(out, records->str, (gssize)records->len);
        g_string_append_len(out, zeros, (gssize)mh_tar_padding(records->len));
    }
    append_header(out, '0', path, size);
    return out;
}

/* It grows as the bytes come, whatever a header has promised. */
static GString *
read_exactly(MhSource *in, guint64 size, GError **error)
{
    g_autoptr(GString) content = g_string_new(NULL);
    while (content->len < size) {
        gsize step = (gsize)MIN(size - content->len, READ_STEP);
        char *end = mh_string_reserve(content, step);
        gssize length = in->read(in, end, step, error);
        if (length == 0)
            mh_fail(error, MH_ERROR_DAMAGED, "it is cut short");
        if (length <= 0)
            return NULL;
        mh_string_advance(content, end + length);
    }
    return g_steal_pointer(&content);
}

GString *
mh_tar_read_content(MhSource *in, guint64 size, GError **error)
{
    GString *content = read_exactly(in, size + mh_tar_padding(size), error);
    return content != NULL ? g_string_truncate(content, size) : NULL;
}

static gboolean
fail_malformed(GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "it is damaged, compressed, or no tar archive: a header is not valid");
}

/* Octal digits or, as GNU tar writes large numbers, bytes. */
static gboolean
parse_number(const char *field, gsize size, guint64 *number)
{
    *number = 0;
    if ((guint8)field[0] == 0x80) {
        for (gsize i = 1; i < size; i++)
            *number = *number > LARGEST_MEMBER >> 8 ? G_MAXUINT64 : *number << 8 | (guint8)field[i];
        return *number <= LARGEST_MEMBER;
    }
    g_autofree char *digits = g_strstrip(g_strndup(field, size));
    return g_ascii_string_to_unsigned(digits, 8, 0, LARGEST_MEMBER, number, NULL);
}

static void
replace_text(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdup(value);
}

static gboolean
parse_records(MhTarMember *self, GString *records, gboolean *has_size)
{
    for (gsize at = 0; at < records->len;) {
        char *key = NULL;
        guint64 length = g_ascii_strtoull(records->str + at, &key, 10);
        if (length == 0 || length > records->len - at || *key != ' ' || key >= records->str + at + length ||
            records->str[at + length - 1] != '\n')
            return FALSE;
        at += length;
        records->str[at - 1] = '\0';
        const char *value = strchr(key, '=');
        if (g_str_has_prefix(key, " path="))
            replace_text(&self->path, value + 1);
        else if (g_str_has_prefix(key, " linkpath="))
            replace_text(&self->original, value + 1);
        else if (g_str_has_prefix(key, " comment="))
            replace_text(&self->comment, value + 1);
        else if (!g_str_has_prefix(key, " size="))
            continue;
        else if (g_ascii_string_to_unsigned(value + 1, 10, 0, LARGEST_MEMBER, &self->size, NULL))
            *has_size = TRUE;
        else
            return FALSE;
    }
    return TRUE;
}

static gboolean
read_extension(MhTarMember *self, MhSource *in, char type, guint64 size, gboolean *has_size, GError **error)
{
    if (size > LONGEST_EXTENSION)
        return fail_malformed(error);
    g_autoptr(GString) text = mh_tar_read_content(in, size, error);
    if (text == NULL)
        return FALSE;
    if (type == 'L' || type == 'K')
        replace_text(type == 'L' ? &self->path : &self->original, text->str);
    return type != 'x' || parse_records(self, text, has_size) || fail_malformed(error);
}

static void
complete_member(MhTarMember *self, const Header *header)
{
    gboolean has_prefix = memcmp(header->magic, posix_magic, sizeof posix_magic) == 0 && header->prefix[0] != '\0';
    if (self->path == NULL)
        self->path = g_strdup_printf("%.*s%s%.*s", has_prefix ? (int)sizeof header->prefix : 0, header->prefix,
                                     has_prefix ? "/" : "", (int)sizeof header->name, header->name);
    self->is_file = header->type == '0' || header->type == '\0';
    if (header->type != '1')
        g_clear_pointer(&self->original, g_free);
    else if (self->original == NULL)
        self->original = g_strndup(header->link, sizeof header->link);
}

static gboolean
is_zeros(const GString *block)
{
    return block->str[0] == '\0' && memcmp(block->str, block->str + 1, block->len) == 0;
}

gboolean
mh_tar_read_header(MhTarMember *self, MhSource *in, GError **error)
{
    mh_tar_member_clear(self);
    for (gboolean has_size = FALSE;;) {
        g_autoptr(GString) block = read_exactly(in, MH_TAR_BLOCK, error);
        if (block == NULL)
            return FALSE;
        if (is_zeros(block)) {
            mh_tar_member_clear(self);
            g_autoptr(GString) second = read_exactly(in, MH_TAR_BLOCK, error);
            return second != NULL && (is_zeros(second) || fail_malformed(error));
        }
        Header header;
        memcpy(&header, block->str, sizeof header);
        guint64 checksum = 0;
        guint64 size = 0;
        if (!parse_number(header.checksum, sizeof header.checksum, &checksum) || checksum != checksum_of(header) ||
            !parse_number(header.size, sizeof header.size, &size))
            return fail_malformed(error);
        if (header.type == '\0' || strchr("xgLK", header.type) == NULL) {
            self->size = has_size ? self->size : size;
            complete_member(self, &header);
            return TRUE;
        }
        if (!read_extension(self, in, header.type, size, &has_size, error))
            return FALSE;
    }
}

void
mh_tar_member_clear(MhTarMember *self)
{
    g_free(self->path);
    g_free(self->comment);
    g_free(self->original);
    *self = (MhTarMember){ 0 };
}

/* A member's name is padded with NUL. An SQL script may hold NUL too, but not within its first few bytes. */
gboolean
mh_tar_may_begin(const char *start, gsize length)
{
    gsize magic = offsetof(Header, magic);
    return length == 0 || (length > magic && g_str_has_prefix(start + magic, "ustar")) ||
           memchr(start, '\0', MIN(length, sizeof((Header *)NULL)->name / 3)) != NULL;
}
