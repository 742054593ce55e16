#include "myhaul/base/resources.h"

#include <sched.h>
#include <string.h>

/* The limit that the files in one group's folder set, or G_MAXUINT64. */
typedef guint64 (*LimitFunc)(const char *folder, gboolean is_unified);

static char *
read_text(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

/* The word in that place, or 0 if it is no number, as "max" and "-1" are not. */
static guint64
read_number(const char *folder, const char *name, guint place)
{
    g_autofree char *text = read_text(folder, name);
    g_auto(GStrv) words = g_strsplit(text != NULL ? text : "", " ", -1);
    return place < g_strv_length(words) && g_ascii_isdigit(*words[place]) ? g_ascii_strtoull(words[place], NULL, 10)
                                                                          : 0;
}

/* The least limit of the process's groups and their parents. Clears `*is_seen` if one of its own is not mounted here.
 */
static guint64
find_limit(const char *root, const char *process, const char *controller, LimitFunc limit, gboolean *is_seen)
{
    g_autofree char *about = g_build_filename(root, "proc", process, NULL);
    g_autofree char *groups = read_text(about, "cgroup");
    g_auto(GStrv) lines = g_strsplit(groups != NULL ? groups : "", "\n", -1);
    guint64 least = G_MAXUINT64;
    *is_seen = groups != NULL;
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        gboolean is_unified = *fields[1] == '\0';
        if (!is_unified && !g_strv_contains((const char *const *)controllers, controller))
            continue;
        g_autofree char *top = g_build_filename(root, "sys/fs/cgroup", is_unified ? NULL : controller, NULL);
        g_autofree char *folder = g_build_filename(top, fields[2], NULL);
        *is_seen &= strstr(fields[2], "..") == NULL && g_file_test(folder, G_FILE_TEST_IS_DIR);
        for (; strlen(folder) >= strlen(top); *strrchr(folder, '/') = '\0') {
            guint64 found = limit(folder, is_unified);
            least = MIN(least, found);
        }
    }
    return least;
}

static guint64
cpu_limit(const char *folder, gboolean is_unified)
{
    guint64 quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    guint64 period = is_unified ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : G_MAXUINT64;
}

guint
mh_cpu_quota(const char *root)
{
    /* A container that does not see its group by its name has it mounted as the top one. */
    gboolean is_seen = FALSE;
    guint64 quota = find_limit(root, "self", "cpu", cpu_limit, &is_seen);
    return (guint)MIN(quota, G_MAXUINT);
}

guint
mh_count_usable_cpus(void)
{
    cpu_set_t allowed;
    guint cpus =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (guint)CPU_COUNT(&allowed) : g_get_num_processors();
    guint quota = mh_cpu_quota("/");
    return MIN(cpus, quota);
}

static guint64
memory_left(const char *folder, gboolean is_unified)
{
    guint64 allowed = read_number(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", 0);
    guint64 used = read_number(folder, is_unified ? "memory.current" : "memory.usage_in_bytes", 0);
    return allowed > 0 ? allowed - MIN(allowed, used) : G_MAXUINT64;
}

guint64
mh_available_memory(const char *root, guint process)
{
    static const char label[] = "MemAvailable:";
    g_autofree char *text = read_text(root, "proc/meminfo");
    const char *line = text != NULL ? strstr(text, label) : NULL;
    guint64 on_host = line != NULL ? g_ascii_strtoull(line + strlen(label), NULL, 10) * 1024 : 0;
    g_autofree char *name = g_strdup_printf("%u", process);
    gboolean is_seen = FALSE;
    guint64 in_groups = find_limit(root, name, "memory", memory_left, &is_seen);
    return is_seen ? MIN(on_host, in_groups) : 0;
}
