/* The process: its limits and signals, the final error, and the exit status. */
#include "cli/compat/compat.h"
#include "cli/manual/manual.h"
#include "cli/options/parse.h"
#include "cli/options/password.h"
#include "cli/report/report.h"

#include "myhaul/base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIGNAL_STATUS_BASE 128
/* As in env(1) and timeout(1): the usual statuses are left to the program that is run. */
#define WRAPPER_FAILURE_STATUS 125
#define WANTED_OPEN_FILES 8192
/* timeout(1), sudo and a closing terminal each deliver one request as two signals, this close together. */
#define SIGNAL_ECHO_SPAN (G_TIME_SPAN_SECOND / 10)

typedef struct {
    sigset_t signals;
    int wake_signal; /* one of them, or 0 if all are ignored */
    pthread_t thread;
    GCancellable *cancellable;
    int finished; /* atomic */
    int received; /* atomic */
} SignalWatch;

static const struct {
    int number;
    const char *name;
} stop_signals[] = { { SIGINT, "SIGINT" }, { SIGTERM, "SIGTERM" }, { SIGHUP, "SIGHUP" }, { SIGQUIT, "SIGQUIT" } };

static void
stop_at_once(int number)
{
    _exit(SIGNAL_STATUS_BASE + number);
}

static void
prepare_process(void)
{
    /* A closed standard descriptor would be reused for a data file, and messages would land in that. Read-only, it
     * still fails writes. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            break;

    /* Failed writes are reported as errors instead. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Were it ignored, the status of a child would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    /* For a container's first process the kernel drops what has no handler, and start_watch() comes later. */
    for (gsize i = 0; getpid() == 1 && i < G_N_ELEMENTS(stop_signals); i++)
        if (signal(stop_signals[i].number, stop_at_once) == SIG_IGN)
            signal(stop_signals[i].number, SIG_IGN);
    umask(S_IRWXG | S_IRWXO);

    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < WANTED_OPEN_FILES) {
        files.rlim_cur = MIN(files.rlim_max, WANTED_OPEN_FILES);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static void *
watch_signals(void *data)
{
    SignalWatch *watch = data;
    gint64 first_time = 0;
    int number = 0;
    while (sigwait(&watch->signals, &number) == 0 && !g_atomic_int_get(&watch->finished)) {
        if (g_atomic_int_compare_and_exchange(&watch->received, 0, number)) {
            first_time = g_get_monotonic_time();
            g_cancellable_cancel(watch->cancellable);
        } else if (g_get_monotonic_time() - first_time > SIGNAL_ECHO_SPAN) {
            stop_at_once(number);
        }
    }
    return NULL;
}

/* Must precede every other thread, since they inherit the mask. */
static gboolean
start_watch(SignalWatch *watch, GError **error)
{
    sigemptyset(&watch->signals);
    for (gsize i = 0; i < G_N_ELEMENTS(stop_signals); i++) {
        struct sigaction action;
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(stop_signals[i].number, NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(&watch->signals, stop_signals[i].number);
            watch->wake_signal = stop_signals[i].number;
        }
    }
    if (watch->wake_signal == 0)
        return TRUE;
    pthread_sigmask(SIG_BLOCK, &watch->signals, NULL);
    int failure = pthread_create(&watch->thread, NULL, watch_signals, watch);
    return failure == 0 || mh_fail_errno(error, failure, "cannot start a thread");
}

static void
stop_watch(SignalWatch *watch)
{
    if (watch->wake_signal == 0)
        return;
    g_atomic_int_set(&watch->finished, TRUE);
    pthread_kill(watch->thread, watch->wake_signal);
    pthread_join(watch->thread, NULL);
}

static char *
compose_text(const MhConfig *config)
{
    g_autofree char *library = mh_server_client_library();
    switch (config->action) {
    case MH_ACTION_HELP:
        return (config->compat != NULL ? mh_compat_help : mh_help_text)(config->command);
    case MH_ACTION_VERSION:
        return config->compat != NULL ? mh_compat_version(config->command)
                                      : g_strdup_printf("myhaul %s (%s)\n", MYHAUL_VERSION, library);
    default:
        return config->document();
    }
}

static gboolean
run_command(MhConfig *config, MhLog *log, int *stop_signal, GError **error)
{
    if (config->logfile != NULL && !mh_log_add_file(log, config->logfile, config->compat != NULL, error))
        return FALSE;
    for (guint i = 0; i < config->details->len; i++)
        mh_log(log, MH_LOG_DETAIL, "%s", (const char *)config->details->pdata[i]);
    for (guint i = 0; i < config->warnings->len; i++)
        mh_log(log, MH_LOG_WARNING, "%s", (const char *)config->warnings->pdata[i]);
    for (guint i = 0; i < config->notes->len; i++)
        mh_log(log, MH_LOG_NOTE, "%s", (const char *)config->notes->pdata[i]);

    g_autoptr(MhTrace) trace = config->trace_file != NULL ? mh_trace_new(config->trace_file, error) : NULL;
    if (config->trace_file != NULL && trace == NULL)
        return FALSE;
    g_autoptr(GCancellable) cancellable = g_cancellable_new();
    SignalWatch watch = { .cancellable = cancellable };
    if (!start_watch(&watch, error))
        return FALSE;
    const MhRun run = { .threads = config->threads, .log = log, .trace = trace, .cancellable = cancellable };
    gboolean done = mh_passwords_prepare(config, &run, error);
    if (done)
        done = config->command->run(config, &run, error);
    stop_watch(&watch);
    *stop_signal = watch.received;
    /* The status tells of the work, which a lost trace has not harmed. */
    g_autoptr(GError) failure = NULL;
    if (!mh_trace_finish(trace, &failure))
        mh_log(log, MH_LOG_WARNING, "%s", failure->message);
    return done;
}

static MhLogLevel
log_level(const MhConfig *config)
{
    if (config == NULL)
        return MH_LOG_INFO;
    if (config->compat != NULL)
        return config->log_level;
    if (config->verbose)
        return MH_LOG_DETAIL;
    gboolean is_unattended =
        config->command != NULL && config->command->is_for_cron && !config->continuous && !isatty(STDERR_FILENO);
    return config->quiet || is_unattended ? MH_LOG_WARNING : MH_LOG_INFO;
}

static int
failure_status(const MhCommand *command, const GError *error)
{
    if (error->domain == MH_CHILD_ERROR)
        return WIFSIGNALED(error->code) ? SIGNAL_STATUS_BASE + WTERMSIG(error->code) : WEXITSTATUS(error->code);
    return command != NULL && command->runs_program ? WRAPPER_FAILURE_STATUS : mh_error_exit_status(error);
}

static int
report_failure(MhLog *log, const MhCommand *command, const GError *error, int stop_signal)
{
    if (stop_signal == 0) {
        mh_log(log, MH_LOG_ERROR, "%s", error->message);
        return failure_status(command, error);
    }
    mh_log(log, MH_LOG_DETAIL, "%s", error->message);
    for (gsize i = 0; i < G_N_ELEMENTS(stop_signals); i++)
        if (stop_signals[i].number == stop_signal)
            mh_log(log, MH_LOG_ERROR, "stopped by %s before the work was done", stop_signals[i].name);
    return SIGNAL_STATUS_BASE + stop_signal;
}

/* Returns the final status: a monitor that is left blind is a failure too. */
static int
write_metrics(const MhConfig *config, MhLog *log, int status, gint64 start)
{
    if (config == NULL || config->action != MH_ACTION_RUN || config->metrics_file == NULL || config->dry_run)
        return status;
    config->metrics->is_of_archive = config->command->id == MH_COMMAND_ARCHIVE;
    config->metrics->is_running = FALSE;
    config->metrics->status = status;
    config->metrics->warnings = mh_log_warning_count(log);
    config->metrics->seconds = (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND;
    g_autoptr(GError) failure = NULL;
    if (mh_metrics_write(config->metrics, config->metrics_file, config->location, &failure))
        return status;
    const char *success =
        config->metrics->is_of_archive ? "the binlog is archived, but: " : "the backup is whole, but: ";
    mh_log(log, MH_LOG_ERROR, "%s%s", status == 0 ? success : "", failure->message);
    return status != 0 ? status : MH_ERROR_FAILED;
}

int
main(int argc, char **argv)
{
    gint64 start = g_get_monotonic_time();
    const MhProcessState process_state = mh_process_state_capture();
    prepare_process();
    g_autoptr(GError) error = NULL;
    g_autoptr(MhConfig) config = mh_config_new(argv, environ, "/etc", &error);
    if (config != NULL)
        config->process_state = process_state;
    g_autoptr(MhLog) log =
        mh_log_new(STDERR_FILENO, log_level(config), config != NULL ? config->log_format : MH_LOG_TEXT);
    int stop_signal = 0;
    gboolean done = FALSE;
    if (config != NULL && config->action == MH_ACTION_RUN) {
        done = run_command(config, log, &stop_signal, &error);
    } else if (config != NULL) {
        g_autofree char *text = compose_text(config);
        done = mh_output_print(text, &error);
    }
    /* Wrong usage leaves no configuration to name the command. */
    const MhCommand *command = argc > 1 ? mh_command_find(argv[1]) : NULL;
    int status = done ? 0 : report_failure(log, command, error, stop_signal);
    return write_metrics(config, log, status, start);
}
