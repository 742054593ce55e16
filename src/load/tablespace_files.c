#include "tablespace_files.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "data_directory.h"
#include "myhaul/io/scratch.h"

#define TABLESPACE ".ibd"
#define DESCRIPTION ".cfg"
/* Of an empty table. */
#define LARGEST_FILE ((guint64)16 * 1024 * 1024)

/* The server spells these letters with two characters from a table of its own, and all others in hex. */
static gboolean
may_have_short_code(gunichar letter)
{
    return (letter >= 0xc0 && letter <= 0x5ff) || (letter >= 0x1e00 && letter <= 0x1fff) ||
           (letter >= 0x2160 && letter <= 0x217f) || (letter >= 0x24b0 && letter <= 0x24ef) ||
           (letter >= 0xff20 && letter <= 0xff5f);
}

static void
append_name_pattern(GString *pattern, const MhServer *server, const char *name)
{
    gboolean is_lowered = mh_server_variable_number(server, "lower_case_table_names") == 1;
    gboolean may_be_device = strlen(name) <= strlen("clock$");
    for (; *name != '\0'; name = g_utf8_next_char(name)) {
        gunichar letter = g_utf8_get_char(name);
        if (g_ascii_isalnum(*name) || *name == '_')
            g_string_append_c(pattern, is_lowered ? g_ascii_tolower(*name) : *name);
        else
            g_string_append_printf(pattern, may_have_short_code(letter) ? "@{??,%04x}" : "@%04x", letter);
    }
    /* The server marks the names of Windows' devices on any system. */
    if (may_be_device)
        g_string_append(pattern, "{,@@@}");
}

/* The stems of the files that may be this table's. */
static GPtrArray *
find_stems(const MhServer *server, const char *data_directory, const MhObject *table, const char *suffix)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (const char *c = data_directory; *c != '\0'; c++)
        g_string_append_printf(pattern, strchr("\\*?[]{}", *c) != NULL ? "\\%c" : "%c", *c);
    append_name_pattern(pattern, server, table->database);
    append_name_pattern(g_string_append_c(pattern, '/'), server, table->name);

    GPtrArray *stems = g_ptr_array_new_with_free_func(g_free);
    glob_t found = { 0 };
    glob(g_string_append(pattern, suffix)->str, GLOB_BRACE, NULL, &found);
    for (gsize i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen(data_directory);
        g_ptr_array_add(stems, g_strndup(name, strlen(name) - strlen(suffix)));
    }
    globfree(&found);
    return stems;
}

static char *
name_of(const MhTableFiles *self, const char *suffix)
{
    return g_strconcat(strrchr(self->stem, '/') + 1, suffix, NULL);
}

static GBytes *
read_file(MhTableFiles *self, const char *suffix, GError **error)
{
    g_autofree char *name = name_of(self, suffix);
    int fd = openat(self->directory, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    gboolean is_open = fd >= 0 && fstat(fd, &self->model) == 0;
    if (!is_open)
        mh_fail_errno(error, errno, "cannot read %s%s", self->stem, suffix);
    gsize size = is_open ? (gsize)MIN((guint64)self->model.st_size, LARGEST_FILE) : 0;
    g_autofree char *content = g_malloc(size);
    gboolean is_read = is_open && mh_scratch_read(fd, 0, content, size, error);
    if (fd >= 0)
        close(fd);
    return is_read ? g_bytes_new_take(g_steal_pointer(&content), size) : NULL;
}

static gboolean
read_files(MhTableFiles *self, MhConn *conn, const MhObject *table, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    g_autofree char *data_directory = mh_data_directory_find(conn, error);
    if (data_directory == NULL)
        return FALSE;
    g_autoptr(GPtrArray) stems = find_stems(server, data_directory, table, DESCRIPTION);
    if (stems->len != 1)
        return mh_fail(error, MH_ERROR_FAILED, "its files %s in %s",
                       stems->len == 0 ? "are not to be found" : "cannot be told from another table's", data_directory);
    self->stem = g_strdup(stems->pdata[0]);
    g_autofree char *database = g_path_get_dirname(self->stem);
    g_autofree char *path = g_build_filename(data_directory, database, NULL);
    self->directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (self->directory < 0)
        return mh_fail_errno(error, errno, "cannot open %s", path);
    self->description = read_file(self, DESCRIPTION, error);
    self->tablespace = self->description != NULL ? read_file(self, TABLESPACE, error) : NULL;
    return self->tablespace != NULL;
}

MhTableFiles *
mh_table_files_export(MhConn *conn, const MhObject *table, GError **error)
{
    g_autoptr(MhTableFiles) self = g_new0(MhTableFiles, 1);
    self->directory = -1;
    if (!mh_conn_run(conn, error, "FLUSH TABLES %O FOR EXPORT", table))
        return NULL;
    g_autoptr(GError) failure = NULL;
    read_files(self, conn, table, &failure);
    if (!mh_conn_run(conn, error, "UNLOCK TABLES"))
        return NULL;
    if (!mh_propagate(&failure, error) || self->stem == NULL)
        return NULL;
    /* That the description goes with the lock proves that these are this table's files, on this server. */
    g_autofree char *name = name_of(self, DESCRIPTION);
    if (faccessat(self->directory, name, F_OK, 0) != 0)
        return g_steal_pointer(&self);
    mh_fail(error, MH_ERROR_FAILED, "%s" DESCRIPTION " is not the file that the server has written", self->stem);
    return NULL;
}

/* The owner of the data directory need not be in the server's group, as in a container. Its own then gets no access. */
static gboolean
give_to_server(int fd, const struct stat *model)
{
    if (fchmod(fd, model->st_mode & 0666) != 0)
        return FALSE;
    if (fchown(fd, model->st_uid, model->st_gid) == 0)
        return TRUE;
    return geteuid() == model->st_uid && fchmod(fd, model->st_mode & 0600) == 0;
}

static gboolean
place(const MhTableFiles *self, int fd, const char *suffix, GError **error)
{
    g_autofree char *name = name_of(self, suffix);
    if (!give_to_server(fd, &self->model))
        return mh_fail_errno(error, errno, "cannot give %s the server's ownership", name);
    return mh_scratch_name(fd, self->directory, name, error);
}

gboolean
mh_table_files_place(const MhTableFiles *self, int tablespace, GError **error)
{
    int fd = mh_scratch_open(self->directory, error);
    if (fd < 0)
        return FALSE;
    gsize size = 0;
    const void *description = g_bytes_get_data(self->description, &size);
    gboolean is_placed = mh_scratch_write(fd, 0, description, size, error);
    if (is_placed)
        is_placed = place(self, fd, DESCRIPTION, error);
    close(fd);
    return is_placed && place(self, tablespace, TABLESPACE, error);
}

gboolean
mh_table_files_sync(const MhTableFiles *self, int tablespace, GError **error)
{
    g_autofree char *name = name_of(self, DESCRIPTION);
    return ((unlinkat(self->directory, name, 0) == 0 || errno == ENOENT) && fsync(tablespace) == 0 &&
            fsync(self->directory) == 0) ||
           mh_fail_errno(error, errno, "cannot make %s" TABLESPACE " durable", self->stem);
}

void
mh_table_files_free(MhTableFiles *self)
{
    if (self->directory >= 0)
        close(self->directory);
    g_clear_pointer(&self->tablespace, g_bytes_unref);
    g_clear_pointer(&self->description, g_bytes_unref);
    g_free(self->stem);
    g_free(self);
}

gboolean
mh_table_files_remove(MhConn *conn, const MhObject *table, const char *stem, GError **error)
{
    static const char *const suffixes[] = { TABLESPACE, DESCRIPTION };
    const MhServer *server = mh_conn_server(conn);
    g_autofree char *data_directory = mh_data_directory_find(conn, error);
    if (data_directory == NULL)
        return FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autoptr(GPtrArray) stems = find_stems(server, data_directory, table, suffixes[i]);
        g_autofree char *path = g_strconcat(data_directory, stem, suffixes[i], NULL);
        if (g_ptr_array_find_with_equal_func(stems, stem, g_str_equal, NULL) && unlink(path) != 0)
            return mh_fail_errno(error, errno, "cannot remove %s", path);
    }
    return TRUE;
}
