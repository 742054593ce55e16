/* How much more memory a server on this host may have: the least that the host and its control groups allow. */
#include "settings.h"

#include "myhaul/bytes.h"

static char *
read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_strchomp(text) : NULL;
}

static guint64
available_on_host(void)
{
    static const char label[] = "MemAvailable:";
    g_autofree char *text = read_text("/proc", "meminfo");
    const char *line = text != NULL ? strstr(text, label) : NULL;
    return line != NULL ? g_ascii_strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
}

/* The group's own limit, and each of its parents'. One that cannot be seen from here is unknown. */
static guint64
available_in_group(const char *root, const char *group, const char *limit_file, const char *usage_file)
{
    g_autofree char *folder = g_build_filename(root, group, NULL);
    if (strstr(group, "..") != NULL || !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return 0;
    guint64 least = G_MAXUINT64;
    for (; strlen(folder) >= strlen(root); *strrchr(folder, '/') = '\0') {
        g_autofree char *limit = read_text(folder, limit_file);
        g_autofree char *usage = read_text(folder, usage_file);
        if (limit == NULL || usage == NULL || !g_ascii_isdigit(*limit))
            continue;
        guint64 allowed = g_ascii_strtoull(limit, NULL, 10);
        least = MIN(least, allowed - MIN(allowed, g_ascii_strtoull(usage, NULL, 10)));
    }
    return least;
}

guint64
mh_spare_memory(const MhConn *conn)
{
    static const char *const servers[] = { "mysqld", "mariadbd", NULL };
    g_autofree char *process = g_strdup_printf("/proc/%u", mh_conn_peer_process(conn));
    g_autofree char *name = read_text(process, "comm");
    g_autofree char *groups = read_text(process, "cgroup");
    /* Any other is a proxy. */
    if (mh_name_index(servers, name) < 0 || groups == NULL)
        return 0;
    guint64 least = available_on_host();
    g_auto(GStrv) lines = g_strsplit(groups, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const char *old_style = strstr(*line, ":memory:");
        guint64 room = old_style != NULL ? available_in_group("/sys/fs/cgroup/memory", old_style + strlen(":memory:"),
                                                              "memory.limit_in_bytes", "memory.usage_in_bytes")
                       : g_str_has_prefix(*line, "0::")
                           ? available_in_group("/sys/fs/cgroup", *line + strlen("0::"), "memory.max", "memory.current")
                           : G_MAXUINT64;
        least = MIN(least, room);
    }
    return least;
}
