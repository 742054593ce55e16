/* How much more memory the server may have, if it is a process on this host. */
#include "settings.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/resources.h"

guint64
mh_spare_memory(const MhConn *conn)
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
