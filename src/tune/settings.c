#include "settings.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/resources.h"
#include "myhaul/base/text.h"

#define MIB ((guint64)1024 * 1024)
/* InnoDB's pages, and their redo log, take about this many times the bytes of the rows as text. */
#define PAGES_PER_BYTE 2
#define REDO_PER_BYTE 4
#define LARGEST_REDO (4096 * MIB)
/* MariaDB takes seconds to resize its redo log, each way, and then loads about a tenth faster. */
#define LEAST_BYTES_FOR_MARIADB_REDO (1024 * MIB)
/* A buffer pool grows in such steps. */
#define SIZE_STEP (128 * MIB)

#define BUFFER_POOL "innodb_buffer_pool_size"
#define FLUSHING "innodb_flush_log_at_trx_commit"
#define LOCAL_INFILE "local_infile"
#define MYSQL_REDO "innodb_redo_log_capacity"
#define MARIADB_REDO "innodb_log_file_size"

static const char *const names[] = { BUFFER_POOL, FLUSHING, LOCAL_INFILE, MYSQL_REDO, MARIADB_REDO, NULL };

gboolean
mh_settings_has(const char *name)
{
    return mh_name_index(names, name) >= 0;
}

gboolean
mh_settings_reread(MhConn *conn, GError **error)
{
    for (const char *const *name = names; *name != NULL; name++)
        if (!mh_conn_reread_variable(conn, *name, error))
            return FALSE;
    return TRUE;
}

static const char *
redo_variable(const MhServer *server)
{
    return mh_server_variable(server, MYSQL_REDO) != NULL ? MYSQL_REDO : MARIADB_REDO;
}

static gboolean
resizes_redo(const MhServer *server)
{
    return mh_server_is_mariadb(server) ? mh_server_version_number(server) >= 100900
                                        : mh_server_variable(server, MYSQL_REDO) != NULL;
}

static guint64
in_steps(guint64 bytes)
{
    return bytes / SIZE_STEP * SIZE_STEP;
}

static guint64
wanted_redo(guint64 row_bytes)
{
    return in_steps(MIN(row_bytes * REDO_PER_BYTE, LARGEST_REDO));
}

static void
raise_to(GArray *settings, const MhServer *server, const char *name, guint64 value)
{
    if (value > mh_server_variable_number(server, name))
        g_array_append_vals(settings, &(MhGlobalSetting){ .name = name, .value = value }, 1);
}

/* How much more memory the server may have, if it is a process on this host; otherwise 0. */
static guint64
spare_memory(const MhConn *conn)
{
    static const char *const servers[] = { "mysqld", "mariadbd", NULL };
    guint process = mh_conn_peer_process(conn);
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", process);
    g_autofree char *name = NULL;
    /* Any other is a proxy. */
    return g_file_get_contents(path, &name, NULL, NULL) && mh_name_index(servers, g_strchomp(name)) >= 0
               ? mh_available_memory("/", process)
               : 0;
}

GArray *
mh_settings_choose(const MhConn *conn, guint64 row_bytes)
{
    const MhServer *server = mh_conn_server(conn);
    GArray *settings = g_array_new(FALSE, FALSE, sizeof(MhGlobalSetting));
    /* Newer MariaDBs set a ceiling at their start. */
    guint64 ceiling = mh_server_variable_number(server, BUFFER_POOL "_max");
    guint64 room = mh_server_variable_number(server, BUFFER_POOL) + spare_memory(conn) / 2;
    room = ceiling > 0 ? MIN(room, ceiling) : room;
    raise_to(settings, server, BUFFER_POOL, in_steps(MIN(row_bytes * PAGES_PER_BYTE + SIZE_STEP / 2, room)));
    if (resizes_redo(server) && (!mh_server_is_mariadb(server) || row_bytes >= LEAST_BYTES_FOR_MARIADB_REDO))
        raise_to(settings, server, redo_variable(server), wanted_redo(row_bytes));
    if (mh_server_variable_number(server, FLUSHING) == 1)
        g_array_append_vals(settings, &(MhGlobalSetting){ .name = FLUSHING, .value = 2 }, 1);
    if (!mh_server_variable_is_on(server, LOCAL_INFILE))
        g_array_append_vals(settings, &(MhGlobalSetting){ .name = LOCAL_INFILE, .value = 1 }, 1);
    return settings;
}

static void
note_size(GString *advice, const MhServer *server, const char *name, guint64 wanted)
{
    guint64 present = mh_server_variable_number(server, name);
    g_autofree char *present_text = mh_text_size(present);
    g_autofree char *wanted_text = mh_text_size(wanted);
    if (present < wanted / 2)
        g_string_append_printf(advice, "; %s is %s, where %s would help", name, present_text, wanted_text);
}

void
mh_settings_advise(const MhServer *server, guint64 row_bytes, gboolean is_tuned, MhLog *log)
{
    g_autoptr(GString) advice = g_string_new(NULL);
    note_size(advice, server, redo_variable(server), wanted_redo(row_bytes));
    note_size(advice, server, BUFFER_POOL, row_bytes * PAGES_PER_BYTE);
    /* The others count only once pages are written all the time. */
    if (advice->len == 0)
        return;
    const char *doublewrite = mh_server_variable(server, "innodb_doublewrite");
    if (g_strcmp0(doublewrite, "ON") == 0 || g_strcmp0(doublewrite, "DETECT_AND_RECOVER") == 0)
        g_string_append(advice, "; innodb_doublewrite is on, which takes a restart to change");
    if (mh_server_variable_number(server, "innodb_autoinc_lock_mode") != 2)
        g_string_append(advice, "; innodb_autoinc_lock_mode is not 2, which takes a restart to change");
    mh_log(log, MH_LOG_INFO, "the target's settings slow this load: %s%s", advice->str + strlen("; "),
           is_tuned ? "" : ". --tune changes what it can, for the length of the load");
}
