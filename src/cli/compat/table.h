/* What the files of this folder share. */
#pragma once

#include "cli/options/option_file.h"
#include "compat.h"

typedef enum {
    MH_ARGUMENT_NONE,
    MH_ARGUMENT_REQUIRED,
    MH_ARGUMENT_OPTIONAL, /* the next word, unless that begins with a dash */
} MhArgument;

typedef enum {
    MH_TREATMENT_WORKS,
    MH_TREATMENT_ALWAYS, /* it asks for what is done anyway */
    MH_TREATMENT_NOTE,
    MH_TREATMENT_REFUSED,
} MhTreatment;

typedef struct MhTranslator MhTranslator;
/* `value` is NULL for an option that stands alone. */
typedef gboolean (*MhTranslateFunc)(MhTranslator *self, const char *value, GError **error);

/* One that works has a function, a native option, or else a field of its own. */
typedef struct {
    MhOption own; /* the name, the letter and the commands, in any case; the summary says what it does here */
    MhArgument argument;
    MhTreatment treatment;
    MhTranslateFunc translate;
    const char *native;
    const char *fixed; /* the native option's value, in place of the given one */
    gboolean is_old;   /* mydumper 1.0 no longer has it */
} MhCompatOption;

/* Ended by a row without a name. */
extern const MhCompatOption mh_compat_options[];

/* One use of an option. */
typedef struct {
    const MhCompatOption *option; /* NULL for one of myhaul's own, which is then `native` */
    const MhOption *native;
    char *value;
    char *place; /* in a file; NULL on the command line */
} MhUse;

/* All that was typed or read. It is translated again once the server is known, for the groups that depend on that. */
struct MhCompat {
    const MhCommand *command;
    GPtrArray *arguments; /* MhUse */
    GPtrArray *settings;  /* MhSetting: the defaults, and the files' options of a connection */
    GPtrArray *lines;     /* MhOptionLine: the rest of the program's groups */
    GPtrArray *rules;
    GPtrArray *warnings;
    GPtrArray *details;
};

/* What is known only once the run has begun. Any of it may be NULL. */
typedef struct {
    const char *product; /* "mysql_8_4_2" */
    const MhReplicationDirectives *directives;
} MhLateInput;

struct MhTranslator {
    const MhCompat *compat;
    MhConfig *config;
    GPtrArray *settings;
    const MhUse *use;
    GString *patterns;
    const char *databases;
    const char *tables;
    const char *drop_policy; /* these two are values of --if-exists */
    const char *purge_policy;
    gboolean is_old;
    gboolean compresses; /* by a method that is left to us */
    gboolean streams;
    gboolean enables_binlog;
    gboolean logs_by_file;
    guint64 guard;
    guint64 retries;
    guint64 retry_interval;
};

MhCompat *mh_compat_new(const MhCommand *command);
void mh_compat_unref(MhCompat *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhCompat, mh_compat_unref)

const MhCompatOption *mh_compat_find(const MhCommand *command, const char *name);
GPtrArray *mh_uses_new(void);
/* By name, as in a file. Returns FALSE for one that is unknown. */
gboolean mh_use_find(MhUse *self, const MhCommand *command, const char *name);
/* Wipes any password from `words`. */
gboolean mh_compat_read_arguments(MhCompat *self, char **words, GError **error);
MhConfig *mh_compat_translate(const MhCompat *compat, MhLateInput late, GError **error);
/* Adds the MhUses of the program's groups that apply, and takes in its groups of variables. */
gboolean mh_translate_groups(MhTranslator *self, const char *product, GPtrArray *uses, GError **error);
gboolean mh_compat_depends_on_product(const MhCompat *self);
gboolean mh_translate_replication_directives(MhTranslator *self, const MhReplicationDirectives *directives,
                                             GPtrArray *replication, GError **error);

/* For the functions of the table. */
void mh_translator_set(MhTranslator *self, const char *native, const char *value);
void mh_translator_add_session(MhTranslator *self, char *statement);
gboolean mh_translator_fail(const MhTranslator *self, const char *expected, GError **error);

#define MH_TRANSLATION(name) gboolean mh_translate_##name(MhTranslator *self, const char *value, GError **error)
MH_TRANSLATION(threads);
MH_TRANSLATION(verbosity);
MH_TRANSLATION(regex);
MH_TRANSLATION(databases);
MH_TRANSLATION(tables);
MH_TRANSLATION(throttle);
MH_TRANSLATION(source_data);
MH_TRANSLATION(replica_data);
MH_TRANSLATION(stream);
MH_TRANSLATION(clear);
MH_TRANSLATION(dirty);
MH_TRANSLATION(compress);
MH_TRANSLATION(format);
MH_TRANSLATION(rows);
MH_TRANSLATION(file_size);
MH_TRANSLATION(duplicates);
MH_TRANSLATION(separator);
MH_TRANSLATION(escape);
MH_TRANSLATION(lock_mode);
MH_TRANSLATION(no_locks);
MH_TRANSLATION(long_queries);
MH_TRANSLATION(sync_wait);
MH_TRANSLATION(drop_table);
MH_TRANSLATION(purge_mode);
MH_TRANSLATION(enable_binlog);
MH_TRANSLATION(optimize_keys);
MH_TRANSLATION(skip_post);
MH_TRANSLATION(checksum);
MH_TRANSLATION(ignore_set);
MH_TRANSLATION(charset);
