#include "myhaul/repo/recorded_filters.h"

#include "myhaul/io/hash.h"
#include "myhaul/model/rules.h"
#include "private.h"

#define HASH_PREFIX "sha256:"
#define HMAC_PREFIX "hmac:"
#define LONGEST_PLAIN_OPTION 200

/* The fields of a hidden value, which colons separate. */
enum {
    SALT,
    KEY_CHECK,
    VALUE_CHECK,
    HMAC_FIELDS,
};

/* What follows "--where=", or the prefix of the rules. NULL for an option that has no value. */
static const char *
find_value(const char *option)
{
    if (g_str_has_prefix(option, MH_RULES_LEAD))
        return option + strlen(MH_RULES_LEAD);
    const char *equals = strchr(option, '=');
    return equals != NULL ? equals + 1 : NULL;
}

/* "--where=sha256:…" for "--where=…" */
static char *
hash_value(const char *option)
{
    const char *value = find_value(option);
    if (value == NULL)
        return g_strdup(option);
    g_autofree char *hash = mh_sha256(value, strlen(value));
    return g_strdup_printf("%.*s" HASH_PREFIX "%s", (int)(value - option), option, hash);
}

static char *
authenticate(const char *recipient, const char *salt, const char *text)
{
    g_autofree char *key = g_strstrip(g_ascii_strdown(recipient, -1));
    g_autofree char *message = g_strconcat(salt, ":", text, NULL);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), message, -1);
}

/* The next run has to tell whether the value is the same, and a reader of the repository must not. The public key is
 * all that the one has and the other lacks: no file of age names it. */
static char *
hide_value(const char *option, const char *recipient)
{
    const char *value = find_value(option);
    if (value == NULL)
        return g_strdup(option);
    g_autofree char *salt = g_uuid_string_random();
    g_autofree char *key_check = authenticate(recipient, salt, "");
    g_autofree char *value_check = authenticate(recipient, salt, option);
    return g_strdup_printf("%.*s" HMAC_PREFIX "%s:%s:%s", (int)(value - option), option, salt, key_check, value_check);
}

static char *
record_option(const char *option, const MhBackupOptions *options)
{
    if (options->keys != NULL)
        return hide_value(option, options->recipients->pdata[0]);
    gboolean is_plain = strlen(option) <= LONGEST_PLAIN_OPTION && g_utf8_validate(option, -1, NULL);
    return is_plain ? g_strdup(option) : hash_value(option);
}

GStrv
mh_selection_record(const MhBackupOptions *options)
{
    g_autoptr(GStrvBuilder) record = g_strv_builder_new();
    for (char **option = options->selection; *option != NULL; option++) {
        g_autofree char *word = record_option(*option, options);
        g_strv_builder_add(record, word);
    }
    return g_strv_builder_end(record);
}

typedef enum {
    DIFFERENT,
    SAME,
    UNKNOWN, /* the same option, under a key that this run lacks */
} Match;

static Match
match_hmac(const char *option, const char *code, const GPtrArray *recipients)
{
    g_auto(GStrv) fields = g_strsplit(code, ":", -1);
    for (guint i = 0; g_strv_length(fields) == HMAC_FIELDS && recipients != NULL && i < recipients->len; i++) {
        g_autofree char *key_check = authenticate(recipients->pdata[i], fields[SALT], "");
        g_autofree char *value_check = authenticate(recipients->pdata[i], fields[SALT], option);
        if (strcmp(key_check, fields[KEY_CHECK]) == 0)
            return strcmp(value_check, fields[VALUE_CHECK]) == 0 ? SAME : DIFFERENT;
    }
    return UNKNOWN;
}

static Match
match(const char *option, const char *recorded, const MhBackupOptions *options)
{
    g_autofree char *hashed = hash_value(option);
    if (strcmp(option, recorded) == 0 || strcmp(hashed, recorded) == 0)
        return SAME;
    const char *value = find_value(recorded);
    if (value == NULL || !g_str_has_prefix(value, HMAC_PREFIX) ||
        strncmp(option, recorded, (gsize)(value - recorded)) != 0)
        return DIFFERENT;
    return match_hmac(option, value + strlen(HMAC_PREFIX), options->recipients);
}

static void
append_option(GString *list, const char *option)
{
    const char *value = find_value(option);
    gboolean is_hidden =
        value != NULL && (g_str_has_prefix(value, HASH_PREFIX) || g_str_has_prefix(value, HMAC_PREFIX));
    int shown = is_hidden ? (int)(value - option) - 1 : LONGEST_PLAIN_OPTION;
    g_string_append_printf(list, " %.*s%s", shown, option, strlen(option) > (gsize)shown ? "..." : "");
}

/* Lists the options that only this run has, and those that only the backup has. Returns whether a value could not be
 * compared. */
static gboolean
compare_selections(const MhBackupOptions *options, GStrv recorded, GString *added, GString *dropped)
{
    gboolean is_unsure = FALSE;
    g_autoptr(GHashTable) matched = g_hash_table_new(NULL, NULL);
    for (char **option = options->selection; *option != NULL; option++) {
        Match found = DIFFERENT;
        for (char **other = recorded; *other != NULL && found == DIFFERENT; other++) {
            found = match(*option, *other, options);
            if (found != DIFFERENT)
                g_hash_table_add(matched, *other);
        }
        is_unsure |= found == UNKNOWN;
        if (found == DIFFERENT)
            append_option(added, *option);
    }
    for (char **other = recorded; *other != NULL; other++)
        if (!g_hash_table_contains(matched, *other))
            append_option(dropped, *other);
    return is_unsure;
}

gboolean
mh_repository_check_selection(const MhRepository *self, const MhBackupOptions *options, GError **error)
{
    const MhBackup *newest = mh_repository_newest(self, G_MAXINT64);
    if (newest == NULL || options->accept_change)
        return TRUE;
    if (newest->manifest.encryption != NULL && options->keys == NULL)
        return mh_fail(error, MH_ERROR_USAGE,
                       "the backup %s in %s is encrypted, and this one would not be. Add --encrypt-to, or run once "
                       "with --accept-change",
                       newest->name, self->store->location);

    g_autoptr(GString) added = g_string_new(NULL);
    g_autoptr(GString) dropped = g_string_new(NULL);
    if (compare_selections(options, newest->manifest.selection, added, dropped))
        mh_log(self->run->log, MH_LOG_WARNING,
               "the backup %s was encrypted to another key, so the values of its filters cannot be compared",
               newest->name);
    if (added->len == 0 && dropped->len == 0)
        return TRUE;
    return mh_fail(error, MH_ERROR_USAGE,
                   "%s holds backups made with other filters: unlike its backup %s, this run%s%s%s%s%s. Use another "
                   "repository, or "
                   "run once with --accept-change to let the new backups replace the old ones",
                   self->store->location, newest->name, added->len > 0 ? " has" : "", added->str,
                   added->len > 0 && dropped->len > 0 ? ", and" : "", dropped->len > 0 ? " lacks" : "", dropped->str);
}
