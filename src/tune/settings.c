#include "settings.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/resources.h"
#include "myhaul/base/text.h"

static const char *const names[] = {
    MH_BUFFER_POOL, MH_FLUSHING, MH_LOCAL_INFILE, MH_MYSQL_REDO, MH_MARIADB_REDO, NULL
};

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

/* How much more memory the server may have, if it is a process on this host; otherwise 0. */
static guint64
spare_memory(guint process)
{
    static const char *const servers[] = { "mysqld", "mariadbd", NULL };
    g_autofree char *path = g_strdup_printf("/proc/%u/comm", process);
    g_autofree char *name = NULL;
    /* Any other is a proxy. */
    return g_file_get_contents(path, &name, NULL, NULL) && mh_name_index(servers, g_strchomp(name)) >= 0
               ? mh_available_memory("/", process)
               : 0;
}

MhTargetSettings
mh_settings_of(const MhServer *server, guint process)
{
    gboolean has_capacity = mh_server_variable(server, MH_MYSQL_REDO) != NULL;
    const char *redo_name = has_capacity ? MH_MYSQL_REDO : MH_MARIADB_REDO;
    guint64 buffer_pool = mh_server_variable_number(server, MH_BUFFER_POOL);
    guint64 room = buffer_pool + spare_memory(process) / 2;
    /* Newer MariaDBs set a ceiling at their start. */
    guint64 ceiling = mh_server_variable_number(server, MH_BUFFER_POOL "_max");
    return (MhTargetSettings){
        .is_mariadb = mh_server_is_mariadb(server),
        .takes_local_infile = mh_server_variable_is_on(server, MH_LOCAL_INFILE),
        .syncs_each_commit = mh_server_variable_number(server, MH_FLUSHING) == 1,
        .buffer_pool = buffer_pool,
        .largest_buffer_pool = ceiling > 0 ? MIN(room, ceiling) : room,
        .redo_name = redo_name,
        .redo = mh_server_variable_number(server, redo_name),
        .resizes_redo = mh_server_is_mariadb(server) ? mh_server_version_number(server) >= 100900 : has_capacity,
    };
}

static void
note_size(GString *advice, const char *name, guint64 present, guint64 wanted)
{
    g_autofree char *present_text = mh_text_size(present);
    g_autofree char *wanted_text = mh_text_size(wanted);
    if (wanted > present)
        g_string_append_printf(advice, "; %s is %s, where %s would help", name, present_text, wanted_text);
}

void
mh_settings_advise(const MhServer *server, const MhLoadWork *work, gboolean is_tuned, MhLog *log)
{
    const MhTargetSettings target = mh_settings_of(server, 0);
    g_autoptr(GString) advice = g_string_new(NULL);
    note_size(advice, target.redo_name, target.redo, mh_wanted_redo(&target, work));
    note_size(advice, MH_BUFFER_POOL, target.buffer_pool, mh_wanted_buffer_pool(&target, work));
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
