#include "input.h"

#include "commands.h"
#include "location.h"

#include "myhaul/io/file.h"
#include "myhaul/layout/detect.h"
#include "myhaul/layout/native.h"
#include "myhaul/repo/find_dump.h"
#include "myhaul/restore/producers.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SPOOL_PARENT "/var/tmp"

static MhSource *
open_stream(const MhInput *self, MhStreamKind *kind, gboolean *is_compressed, GError **error)
{
    const char *location = self->config->location;
    gboolean is_standard = strcmp(location, "-") == 0;
    if (is_standard && isatty(STDIN_FILENO)) {
        mh_fail(error, MH_ERROR_USAGE, "-d - reads a dump from a pipe, and standard input is a terminal");
        return NULL;
    }
    /* Not blocking, since no signal would end a wait for the writer there. */
    int fd = is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(location, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) {
        mh_fail(error, MH_ERROR_USAGE, "cannot open %s: %s", location, g_strerror(errno));
        return NULL;
    }
    MhSource *stream = mh_detect_stream(mh_pipe_source_new(fd, self->run.cancellable), kind, is_compressed, error);
    if (stream == NULL)
        mh_fail_while(error, "%s", self->label);
    return stream;
}

static gboolean
detect_layout(MhInput *self, GError **error)
{
    if (!mh_location_find_program(self->config, &self->run, &self->program, &self->storage->program, error))
        return FALSE;
    if (!mh_detect_layout(self->storage, &self->layout, error))
        return FALSE;
    self->kind = self->layout == MH_LAYOUT_NATIVE ? MH_INPUT_NATIVE : MH_INPUT_FOREIGN;
    return TRUE;
}

static gboolean
open_stored(MhInput *self, MhStore *store, GError **error)
{
    g_autoptr(MhStore) own = store == NULL ? mh_location_open_to_read(self->config, &self->run, error) : NULL;
    if (store == NULL && own == NULL)
        return FALSE;
    const MhChoiceOptions options = { .before = self->config->before,
                                      .pins = self->config->command->id != MH_COMMAND_INFO,
                                      .lease = self->config->lease };
    self->storage = mh_choose_dump(own != NULL ? own : store, &options, &self->run, error);
    if (self->storage == NULL || !mh_location_read_identities(self->config, &self->storage->keys, error))
        return FALSE;
    return detect_layout(self, error);
}

static char *
name_spool(const MhConfig *config)
{
    if (config->streaming.directory != NULL)
        return g_strdup(config->streaming.directory);
    g_autofree char *random = g_uuid_string_random();
    g_autofree char *name = g_strconcat("myhaul-", random, NULL);
    return g_build_filename(g_getenv("TMPDIR") != NULL ? g_get_tmp_dir() : SPOOL_PARENT, name, NULL);
}

static gboolean
unpack(MhInput *self, GError **error)
{
    g_autofree char *directory = name_spool(self->config);
    g_autoptr(MhStore) store = mh_location_open(self->config, directory, &self->run, error);
    if (store == NULL)
        return FALSE;
    self->storage = mh_spool_stream(self->stream, store, &self->config->streaming, &self->spool, self->run.log, error);
    return self->storage != NULL && detect_layout(self, error);
}

static gboolean
open_file_or_pipe(MhInput *self, MhStore *store, GError **error)
{
    MhStreamKind kind = MH_STREAM_SCRIPT;
    gboolean is_compressed = FALSE;
    if (self->config->before != NULL && !self->is_file)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--before chooses among the backups of a repository, and a stream is none");
    self->stream = open_stream(self, &kind, &is_compressed, error);
    if (self->stream == NULL)
        return FALSE;
    if (kind == MH_STREAM_MYDUMPER || self->config->streaming.names_only)
        return unpack(self, error);
    if (kind == MH_STREAM_UTF16)
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s is UTF-16, as PowerShell's > writes it. Convert it with iconv -f UTF-16 -t UTF-8",
                       self->label);
    if (self->is_file && kind == MH_STREAM_JSON)
        return mh_fail(error, MH_ERROR_USAGE, "%s is JSON, and no dump. If it is part of one, name that one's folder",
                       self->label);
    if (kind == MH_STREAM_PARQUET)
        return mh_fail(error, MH_ERROR_DAMAGED,
                       "%s is one Parquet file, and no dump. If it is part of one, name the folder with manifest.json",
                       self->label);
    if (kind != MH_STREAM_TAR) {
        self->kind = MH_INPUT_SCRIPT;
        return TRUE;
    }
    if (self->is_file && !is_compressed)
        return open_stored(self, store, error);
    self->kind = MH_INPUT_TAR_STREAM;
    self->storage = mh_memory_storage_new(self->label);
    return mh_location_read_identities(self->config, &self->storage->keys, error);
}

static GString *
describe_by_target(gpointer data, const MhObject *table, GError **error)
{
    MhInput *self = data;
    const MhConfig *config = self->config;
    if (!mh_command_needs_server(config)) {
        mh_fail(error, MH_ERROR_USAGE,
                "the dump has only the rows of %s, and they cannot be read without its definition", table->label);
        return NULL;
    }
    if (self->target == NULL)
        self->target = mh_server_new(&config->server, self->run.cancellable, error);
    return self->target != NULL ? mh_read_target_definition(self->target, &config->adapt, table, error) : NULL;
}

MhInput *
mh_input_open(const MhConfig *config, MhStore *store, const MhRun *run, GError **error)
{
    g_autoptr(MhInput) self = g_new(MhInput, 1);
    gboolean counts_rows =
        config->command->id == MH_COMMAND_INFO || (config->command->id == MH_COMMAND_VERIFY && !config->compare_server);
    gboolean is_stream = mh_location_is_stream(config);
    *self = (MhInput){ .config = config,
                       .scope = mh_scope_new(run->cancellable),
                       .run = *run,
                       .label = strcmp(config->location, "-") == 0 ? "the stream" : config->location,
                       .is_file = !is_stream && g_file_test(config->location, G_FILE_TEST_IS_REGULAR),
                       .open_options = { .run = &self->run,
                                         .allows_edits = config->compat != NULL,
                                         .describe = counts_rows ? NULL : describe_by_target,
                                         .data = self } };
    self->run.cancellable = self->scope->cancellable;
    gboolean is_sequential = self->is_file || is_stream;
    gboolean is_open = is_sequential ? open_file_or_pipe(self, store, error) : open_stored(self, store, error);
    return is_open ? g_steal_pointer(&self) : NULL;
}

gboolean
mh_input_open_archive(MhInput *self, GError **error)
{
    if (self->kind == MH_INPUT_SCRIPT)
        return mh_fail(error, MH_ERROR_USAGE, "%s is no dump, or only an SQL script, which %s cannot take", self->label,
                       self->config->command->name);
    if (self->kind == MH_INPUT_TAR_STREAM)
        self->archive =
            mh_archive_open_stream(self->storage, g_steal_pointer(&self->stream), self->run.cancellable, error);
    else
        self->archive = mh_layout(self->layout)->open(self->storage, &self->open_options, error);
    return self->archive != NULL;
}

gboolean
mh_input_select(MhInput *self, const MhConfig *config, GError **error)
{
    MhLog *log = self->run.log;
    self->timer = g_timer_new();
    if (config->insists_on_charset)
        return mh_fail(error, MH_ERROR_USAGE,
                       "--default-character-set is for an SQL script. %s is a dump, whose text keeps its own",
                       self->label);
    self->selection = mh_selection_new(&config->selection, error);
    if (self->selection == NULL)
        return FALSE;
    self->adapter = mh_adapter_new(&config->adapt, log, error);
    if (self->adapter == NULL || !mh_input_open_archive(self, error))
        return FALSE;
    if (self->storage->keys != NULL && mh_archive_manifest(self->archive)->encryption == NULL)
        mh_log(log, MH_LOG_WARNING, "%s is not encrypted, so --identity is not used", self->storage->location);
    self->selected = mh_archive_select(self->archive, self->selection, log, error);
    if (self->selected == NULL)
        return FALSE;
    self->producer = mh_archive_producer_new(self->archive, self->selected, self->run.cancellable);
    return mh_check_dump_rules(config->dump_rules, &config->adapt, mh_archive_catalog(self->archive), self->selected,
                               config->command->name, error);
}

MhSource *
mh_input_open_script(gpointer input, GError **error)
{
    MhInput *self = input;
    MhStreamKind kind = MH_STREAM_SCRIPT;
    gboolean is_compressed = FALSE;
    return self->stream != NULL ? g_steal_pointer(&self->stream) : open_stream(self, &kind, &is_compressed, error);
}

void
mh_input_free(MhInput *self)
{
    g_clear_pointer(&self->producer, mh_producer_free);
    g_clear_pointer(&self->adapter, mh_adapter_free);
    g_clear_pointer(&self->archive, mh_archive_free);
    g_clear_pointer(&self->selection, mh_selection_free);
    g_clear_pointer(&self->timer, g_timer_destroy);
    g_clear_pointer(&self->target, mh_server_free);
    g_clear_pointer(&self->stream, mh_source_free);
    g_clear_pointer(&self->storage, mh_storage_free);
    g_clear_pointer(&self->spool, mh_storage_free);
    mh_scope_free(self->scope);
    g_free(self);
}
