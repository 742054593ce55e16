#include "myhaul/base/resources.h"
#include "support.h"

/* By turns, a path and its content. */
static void
put_files(const char *const *files)
{
    for (; *files != NULL; files += 2) {
        g_autofree char *folder = g_path_get_dirname(files[0]);
        g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
        put_file(files[0], files[1], -1);
    }
}

#define GROUPS "proc/self/cgroup"
#define TOP "sys/fs/cgroup/"

static void
test_cpu_quota(void)
{
    static const struct {
        guint cpus;
        const char *files[8];
    } cases[] = {
        { G_MAXUINT, { NULL } },
        { G_MAXUINT, { GROUPS, "0::/\n", TOP "cpu.max", "max 100000\n" } },
        { 3, { GROUPS, "0::/\n", TOP "cpu.max", "250000 100000\n" } },
        { 4, { GROUPS, "0::/a/b:c\n", TOP "a/b:c/cpu.max", "800000 100000\n", TOP "a/cpu.max", "200000 50000\n" } },
        { 5, { GROUPS, "0::/a/b:c\n", TOP "a/b:c/cpu.max", "500000 100000\n", TOP "a/cpu.max", "max 100000\n" } },
        { 1,
          { GROUPS, "3:cpuset:/\n2:cpu,cpuacct:/docker/1f\n", TOP "cpu/cpu.cfs_quota_us", "50000\n",
            TOP "cpu/cpu.cfs_period_us", "100000\n" } },
        { G_MAXUINT,
          { GROUPS, "2:cpu:/\n", TOP "cpu/cpu.cfs_quota_us", "-1\n", TOP "cpu/cpu.cfs_period_us", "100000\n" } },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        IN_SANDBOX;
        put_files(cases[i].files);
        g_assert_cmpuint(mh_cpu_quota("."), ==, cases[i].cpus);
    }
}

static void
test_available_memory(void)
{
    static const struct {
        guint64 bytes;
        const char *files[8];
    } cases[] = {
        { 0, { NULL } },
        { 0, { "proc/7/cgroup", "0::/unseen\n", TOP "memory.max", "max\n" } },
        { 0, { "proc/7/cgroup", "0::/..\n", TOP "memory.max", "max\n" } },
        { 8192, { "proc/7/cgroup", "0::/a\n", TOP "a/memory.max", "max\n" } },
        { 600, { "proc/7/cgroup", "0::/a\n", TOP "a/memory.max", "1000\n", TOP "a/memory.current", "400\n" } },
        { 0,
          { "proc/7/cgroup", "4:memory:/\n", TOP "memory/memory.limit_in_bytes", "10\n",
            TOP "memory/memory.usage_in_bytes", "11\n" } },
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        IN_SANDBOX;
        put_files((const char *const[]){ "proc/meminfo", "MemFree: 1 kB\nMemAvailable:    8 kB\n", NULL });
        put_files(cases[i].files);
        g_assert_cmpuint(mh_available_memory(".", 7), ==, cases[i].bytes);
    }
}

int
main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/resources/cpu-quota", test_cpu_quota);
    g_test_add_func("/resources/available-memory", test_available_memory);
    return g_test_run();
}
