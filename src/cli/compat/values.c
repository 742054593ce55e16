/* The options whose values are not those of a native one. */
#include "myhaul/base/bytes.h"
#include "myhaul/base/resources.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/quote.h"
#include "table.h"

#define LARGEST_FILE_MB 32
#define NEVER_DEFERRED "16777215T"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define INFALLIBLE(name)                                                                                               \
    gboolean mh_translate_##name(MhTranslator *self, G_GNUC_UNUSED const char *value, G_GNUC_UNUSED GError **error)

static gboolean
take_number(const MhTranslator *self, const char *value, guint64 *number, GError **error)
{
    return g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT64, number, NULL) ||
           mh_translator_fail(self, "a whole number", error);
}

/* Returns the place of `value` among `words`, or -1. */
static int
take_word(const MhTranslator *self, const char *value, const char *const *words, GError **error)
{
    int index = mh_name_index(words, value);
    g_autofree char *all = mh_option_describe_values(&(MhOption){ .type = MH_OPTION_CHOICE, .choices = words });
    if (index < 0)
        mh_translator_fail(self, all, error);
    return index;
}

static gboolean
is_named(const MhTranslator *self, const char *name)
{
    return strcmp(self->use->option->own.name, name) == 0;
}

MH_TRANSLATION(threads)
{
    guint64 count = 0;
    g_autofree char *cpus = g_strdup_printf("%u", mh_count_usable_cpus());
    if (!take_number(self, value, &count, error))
        return FALSE;
    mh_translator_set(self, "threads", count > 0 ? value : cpus);
    return TRUE;
}

MH_TRANSLATION(verbosity)
{
    static const MhLogLevel levels[] = { MH_LOG_ERROR, MH_LOG_ERROR, MH_LOG_NOTE, MH_LOG_INFO, MH_LOG_DETAIL };
    guint64 level = G_N_ELEMENTS(levels);
    if (value != NULL && !take_number(self, value, &level, error))
        return FALSE;
    self->config->log_level = levels[MIN(level, G_N_ELEMENTS(levels) - 1)];
    return TRUE;
}

INFALLIBLE(regex)
{
    g_string_append_printf(self->patterns, "%s(?:%s)", self->patterns->len > 0 ? "|" : "", value);
    return TRUE;
}

INFALLIBLE(databases)
{
    self->databases = value;
    return TRUE;
}

INFALLIBLE(tables)
{
    self->tables = value;
    return TRUE;
}

/* [cap:][Variable=]N */
INFALLIBLE(throttle)
{
    const char *limit = value == NULL ? "4" : strchr(value, ':') != NULL ? strchr(value, ':') + 1 : value;
    g_autofree char *load = g_strconcat(strchr(limit, '=') != NULL ? "" : "Threads_running=", limit, NULL);
    mh_translator_set(self, "max-load", load);
    return TRUE;
}

static gboolean
take_flags(const MhTranslator *self, const char *value, guint *flags, GError **error)
{
    const char *const *names = WORDS("exec_reset_replica", "exec_change_source", "exec_start_replica", "enable_ssl",
                                     "use_auto_position", "exec_start_replica_until");
    guint64 sum = 0;
    *flags = MH_SOURCE_IS_GIVEN;
    g_auto(GStrv) words = g_strsplit(value != NULL ? value : "", ",", -1);
    for (char **word = words; *word != NULL; word++) {
        gboolean is_sum = g_ascii_string_to_unsigned(g_strstrip(*word), 10, 0, MH_SOURCE_IS_GIVEN - 1, &sum, NULL);
        int index = is_sum ? 0 : take_word(self, *word, names, error);
        if (index < 0)
            return FALSE;
        *flags |= is_sum ? (guint)sum : 1U << index;
    }
    return !(*flags & MH_SOURCE_UNTIL) ||
           mh_fail(error, MH_ERROR_USAGE, "exec_start_replica_until is not supported. Start replication by hand");
}

MH_TRANSLATION(source_data)
{
    return take_flags(self, value, &self->config->mydumper.source_flags, error);
}

MH_TRANSLATION(replica_data)
{
    return take_flags(self, value, &self->config->mydumper.replica_flags, error);
}

MH_TRANSLATION(stream)
{
    enum {
        KEEPS = 2,
        NAMES = 4,
        UNPACKS = 8
    };
    static const guint64 modes[] = { 0, KEEPS, NAMES, NAMES | KEEPS, UNPACKS | KEEPS };
    guint64 mode = 0;
    if (value != NULL && !g_ascii_string_to_unsigned(value, 10, 0, UNPACKS - 1, &mode, NULL)) {
        int index = take_word(
            self, value, WORDS("TRADITIONAL", "NO_DELETE", "NO_STREAM", "NO_STREAM_AND_NO_DELETE", "UNPACK"), error);
        if (index < 0)
            return FALSE;
        mode = modes[index];
    }
    self->streams = TRUE;
    self->config->streaming.keeps_files |= (mode & KEEPS) != 0;
    self->config->streaming.names_only = (mode & NAMES) != 0;
    self->config->streaming.only_unpacks = (mode & UNPACKS) != 0;
    return TRUE;
}

INFALLIBLE(clear)
{
    self->config->leftovers = MH_LEFTOVERS_CLEAR;
    return TRUE;
}

INFALLIBLE(dirty)
{
    if (self->config->leftovers == MH_LEFTOVERS_REFUSE)
        self->config->leftovers = MH_LEFTOVERS_OVERWRITE;
    return TRUE;
}

MH_TRANSLATION(compress)
{
    gboolean is_on = FALSE;
    self->compresses = mh_flag_parse(value, &is_on) && is_on;
    if (value == NULL || mh_flag_parse(value, &is_on)) {
        mh_translator_set(self, "compress", "none");
        return TRUE;
    }
    mh_translator_set(self, "compress", value);
    return take_word(self, value, WORDS("gzip", "zstd"), error) >= 0;
}

MH_TRANSLATION(format)
{
    int index = take_word(self, value, WORDS("LOAD_DATA", "CSV", "INSERT"), error);
    if (index >= 0)
        mh_translator_set(self, "format", mh_format_names[index]);
    return index >= 0;
}

/* N, MIN:START or MIN:START:MAX */
MH_TRANSLATION(rows)
{
    const char *last = strrchr(value, ':') != NULL ? strrchr(value, ':') + 1 : value;
    gboolean is_off = *last == '-';
    if (!take_number(self, last + is_off, &self->config->dump.chunk_rows, error))
        return FALSE;
    if (is_off)
        self->config->dump.chunk_rows = 0;
    return TRUE;
}

MH_TRANSLATION(file_size)
{
    guint64 size = 0;
    if (!take_number(self, value, &size, error))
        return FALSE;
    g_autofree char *text = g_strdup_printf("%uM", size > 0 ? (guint)MIN(size, LARGEST_FILE_MB) : LARGEST_FILE_MB);
    mh_translator_set(self, "chunk-size", text);
    return TRUE;
}

gboolean
mh_translate_duplicates(MhTranslator *self, G_GNUC_UNUSED const char *value, GError **error)
{
    MhDuplicatePolicy wanted = is_named(self, "replace") ? MH_DUPLICATES_REPLACE : MH_DUPLICATES_IGNORE;
    MhDuplicatePolicy *policy = &self->config->dump.duplicates;
    if (*policy != MH_DUPLICATES_FAIL && *policy != wanted)
        return mh_fail(error, MH_ERROR_USAGE, "--insert-ignore and --replace contradict each other. Give only one");
    *policy = wanted;
    return TRUE;
}

INFALLIBLE(separator)
{
    MhMydumperOptions *mydumper = &self->config->mydumper;
    char **field = is_named(self, "fields-terminated-by") ? &mydumper->field_end
                   : is_named(self, "fields-enclosed-by") ? &mydumper->quote
                                                          : &mydumper->line_end;
    g_free(*field);
    *field = g_str_has_suffix(value, "\\") ? g_strdup(value) : g_strcompress(value);
    return TRUE;
}

MH_TRANSLATION(escape)
{
    return strcmp(value, "\\") == 0 || strcmp(value, "\\\\") == 0 ||
           mh_translator_fail(self, "only a backslash", error);
}

INFALLIBLE(no_locks)
{
    self->config->dump.lock.tries_optimistic = TRUE;
    mh_translator_set(self, "lock", "none");
    return TRUE;
}

MH_TRANSLATION(lock_mode)
{
    const char *const *methods = WORDS("auto", "ftwrl", "tables", "optimistic", "optimistic", "none");
    int index = take_word(self, value, WORDS("AUTO", "FTWRL", "LOCK_ALL", "GTID", "SAFE_NO_LOCK", "NO_LOCK"), error);
    self->config->dump.lock.tries_optimistic = TRUE;
    if (index >= 0)
        mh_translator_set(self, "lock", methods[index]);
    return index >= 0;
}

MH_TRANSLATION(long_queries)
{
    return take_number(self, value,
                       is_named(self, "long-query-guard")     ? &self->guard
                       : is_named(self, "long-query-retries") ? &self->retries
                                                              : &self->retry_interval,
                       error);
}

MH_TRANSLATION(sync_wait)
{
    guint64 mask = 0;
    if (!take_number(self, value, &mask, error))
        return FALSE;
    mh_translator_add_session(self, mh_sql("SET SESSION wsrep_sync_wait = %U", mask));
    return TRUE;
}

static const char *
policy_for(const MhTranslator *self, const char *mode, GError **error)
{
    const char *const *policies = WORDS("drop", "truncate", "truncate", "fail", "append", "skip");
    gboolean is_on = FALSE;
    if (mode == NULL || *mode == '\0' || mh_flag_parse(mode, &is_on))
        return mode == NULL || *mode == '\0' || is_on ? "drop" : "fill";
    int index = take_word(self, mode, WORDS("DROP", "TRUNCATE", "DELETE", "FAIL", "NONE", "SKIP"), error);
    return index >= 0 ? policies[index] : NULL;
}

MH_TRANSLATION(drop_table)
{
    self->drop_policy = policy_for(self, value, error);
    return self->drop_policy != NULL;
}

MH_TRANSLATION(purge_mode)
{
    self->purge_policy = policy_for(self, value, error);
    return self->purge_policy != NULL;
}

/* Any value is ignored there, but "enable-binlog = 0" in a file can mean only one thing. */
INFALLIBLE(enable_binlog)
{
    if (!mh_flag_parse(value, &self->enables_binlog))
        self->enables_binlog = TRUE;
    return TRUE;
}

MH_TRANSLATION(optimize_keys)
{
    gboolean defers = TRUE;
    if (!mh_flag_parse(value, &defers)) {
        int index = take_word(self, value, WORDS("SKIP", "AFTER_IMPORT_PER_TABLE", "AFTER_IMPORT_ALL_TABLES"), error);
        if (index < 0)
            return FALSE;
        defers = index > 0;
    }
    if (!defers)
        mh_translator_set(self, "defer-indexes-above", NEVER_DEFERRED);
    return TRUE;
}

INFALLIBLE(skip_post)
{
    mh_translator_set(self, "skip-routines", NULL);
    mh_translator_set(self, "skip-events", NULL);
    return TRUE;
}

MH_TRANSLATION(checksum)
{
    int index = value != NULL ? take_word(self, value, WORDS("fail", "warn", "skip"), error) : 0;
    if (index == 0)
        mh_translator_set(self, "verify", NULL);
    return index >= 0;
}

MH_TRANSLATION(ignore_set)
{
    return (strcasestr(value, "TIME_ZONE") == NULL && strcasestr(value, "NAMES") == NULL) ||
           mh_translator_fail(self, "neither TIME_ZONE nor NAMES, without which values would change", error);
}

/* With any other, the original converts the text, and people rely on that to mend it. */
MH_TRANSLATION(charset)
{
    return mh_charset_is_utf8(value) || mh_name_index(WORDS("binary", "auto"), value) >= 0 ||
           mh_translator_fail(self, "only binary or UTF-8, since text is copied as its stored bytes", error);
}
