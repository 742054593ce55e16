#include "data_directory.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "myhaul/base/error.h"

/* The process that holds a lock on one of the files that a running server locks, or 0. */
static guint
find_lock_holder(const char *directory)
{
    static const char *const names[] = { "ibdata1", "mysql.ibd", "aria_log_control" };
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(directory, names[i], NULL);
        struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
        int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0)
            continue;
        gboolean is_held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0;
        close(fd);
        if (is_held)
            return (guint)lock.l_pid;
    }
    return 0;
}

/* For a server that is reached over TCP, or through a proxy. A pid file within the directory that is
 * being checked does not overrule the peer of a socket. */
static guint
read_pid_file(const MhServer *server, const char *directory, gboolean has_peer)
{
    const char *path = mh_server_variable(server, "pid_file");
    g_autofree char *text = NULL;
    if (path == NULL || g_strcmp0(mh_server_variable(server, "hostname"), g_get_host_name()) != 0 ||
        (has_peer && g_str_has_prefix(path, directory)) || !g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return 0;
    return (guint)g_ascii_strtoull(text, NULL, 10);
}

static gboolean
check_directory(const MhConn *conn, const char *path, GError **error)
{
    const MhServer *server = mh_conn_server(conn);
    struct stat status;
    if (stat(path, &status) != 0 || faccessat(AT_FDCWD, path, R_OK | W_OK | X_OK, AT_EACCESS) != 0)
        return mh_fail_errno(error, errno, "it cannot write in the server's data directory, %s", path);
    if (geteuid() != 0 && geteuid() != status.st_uid)
        return mh_fail(error, MH_ERROR_FAILED, "only root and the owner of %s can give files that owner", path);
    guint holder = find_lock_holder(path);
    guint peer = mh_conn_peer_process(conn);
    if (holder != 0 && (holder == peer || holder == read_pid_file(server, path, peer != 0)))
        return TRUE;
    const char *cause = holder == 0 ? "no process that can be seen from here uses it"
                        : peer == 0 ? "nothing shows that the process which uses it is that server"
                                    : "another process uses it";
    return mh_fail(error, MH_ERROR_FAILED, "%s on this host is not the data directory of the server at %s: %s", path,
                   mh_server_address(server), cause);
}

/* Also if that cannot be seen. */
static gboolean
has_other_mounts(guint process)
{
    g_autofree char *link = g_strdup_printf("/proc/%u/ns/mnt", process);
    g_autofree char *theirs = g_file_read_link(link, NULL);
    g_autofree char *ours = g_file_read_link("/proc/self/ns/mnt", NULL);
    return g_strcmp0(theirs, ours) != 0;
}

char *
mh_data_directory_find(MhConn *conn, GError **error)
{
    const char *named = mh_server_variable(mh_conn_server(conn), "datadir");
    g_autofree char *path = g_build_filename(named != NULL ? named : "", "/", NULL);
    g_autoptr(GError) failure = NULL;
    if (check_directory(conn, path, &failure))
        return g_steal_pointer(&path);

    /* A server in a container names the directory as it sees it. */
    guint peer = mh_conn_peer_process(conn);
    if (peer == 0) {
        mh_fail_hint(&failure, "If the server is in a container on this host, connect through its socket, from the "
                               "host or from within its process namespace");
    } else if (has_other_mounts(peer)) {
        g_autofree char *inside = g_strdup_printf("/proc/%u/root%s", peer, path);
        g_autoptr(GError) second = NULL;
        if (check_directory(conn, inside, &second))
            return g_steal_pointer(&inside);
        mh_fail_hint(&failure, "Likewise, %s", second->message);
    }
    mh_propagate(&failure, error);
    return NULL;
}
