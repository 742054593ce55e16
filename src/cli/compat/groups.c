/* The program's groups in option files: [mydumper], [mydumper_session_variables], [mydumper_mysql_8] and so on. */
#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"
#include "table.h"

typedef enum {
    OPTIONS,
    SESSION_VARIABLES,
    GLOBAL_VARIABLES,
} GroupKind;

/* Returns what is left of its name: "" or "_mysql_8". */
static const char *
classify(const MhCompat *compat, const MhOptionLine *line, GroupKind *kind)
{
    static const char *const middles[] = { "", "_session_variables", "_global_variables" };
    const char *rest = line->group + strlen(compat->command->name);
    for (*kind = GLOBAL_VARIABLES;
         *kind != OPTIONS && g_ascii_strncasecmp(rest, middles[*kind], strlen(middles[*kind])) != 0;)
        (*kind)--;
    return rest + strlen(middles[*kind]);
}

gboolean
mh_compat_depends_on_product(const MhCompat *self)
{
    GroupKind kind = OPTIONS;
    for (guint i = 0; i < self->lines->len; i++)
        if (*classify(self, self->lines->pdata[i], &kind) != '\0')
            return TRUE;
    return FALSE;
}

/* 0 for a group that is for any server, more for one that is more specific, and -1 for one that is for others. */
static int
specificity(const char *suffix, const char *product)
{
    gsize length = strlen(suffix);
    if (length == 0)
        return 0;
    if (product == NULL || g_ascii_strncasecmp(suffix + 1, product, length - 1) != 0 ||
        (product[length - 1] != '\0' && product[length - 1] != '_'))
        return -1;
    int parts = 0;
    for (; *suffix != '\0'; suffix++)
        parts += *suffix == '_';
    return parts;
}

static gboolean
take_option(const MhTranslator *self, const MhOptionLine *line, GPtrArray *uses, GError **error)
{
    g_autofree char *name = g_strdelimit(g_ascii_strdown(line->key, -1), "_", '-');
    const MhOption *option = mh_compat_find(self->compat->command, name);
    const MhOption *native = option != NULL ? mh_compat_native(option) : NULL;
    if (g_str_has_prefix(name, "defaults-"))
        return mh_fail(error, MH_ERROR_USAGE, "%s: one option file cannot name another in this way. Use !include",
                       line->place);
    /* The original would then change nothing. */
    if (strcmp(name, "dry-run") == 0)
        return mh_fail(error, MH_ERROR_USAGE, "%s: --dry-run works only on the command line", line->place);
    if (option == NULL || (native != NULL && native->command_line_only)) {
        g_ptr_array_add(self->config->warnings,
                        g_strdup_printf("%s: %.*s is no option for this file, and is ignored", line->place,
                                        (int)strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-"), name));
        return TRUE;
    }
    g_autofree char *value = line->value != NULL ? mh_option_value_unquote(line->value) : NULL;
    mh_settings_add(uses, option, value, MH_LAYER_COMMAND_GROUP, line->place);
    return TRUE;
}

/* These decide what a value means on its way, or which rows are seen. */
static gboolean
is_ours_to_set(const char *name)
{
    static const char *const names[] = { "sql_mode",
                                         "time_zone",
                                         "names",
                                         "autocommit",
                                         "foreign_key_checks",
                                         "unique_checks",
                                         "sql_quote_show_create",
                                         "sql_notes",
                                         "max_error_count",
                                         "tx_isolation",
                                         "transaction_isolation",
                                         "completion_type",
                                         NULL };
    return mh_name_index(names, name) >= 0 || g_str_has_prefix(name, "character_set_") ||
           g_str_has_prefix(name, "collation_");
}

/* A value that is followed by the start of a versioned comment puts the whole statement into one. */
static char *
compose(const char *scope, const char *name, const char *text)
{
    const char *comment = strstr(text, "/*!");
    gboolean is_wrapped = comment != NULL && strstr(comment, "*/") == NULL;
    g_autofree char *value = g_strchomp(g_strndup(text, is_wrapped ? (gsize)(comment - text) : strlen(text)));
    return mh_sql("%s%sSET %s %s = %s%s", is_wrapped ? comment : "", is_wrapped ? " " : "", scope, name, value,
                  is_wrapped ? " */" : "");
}

static gboolean
take_variable(MhTranslator *self, const MhOptionLine *line, GroupKind kind, GError **error)
{
    MhConfig *config = self->config;
    g_autofree char *name = g_strdelimit(g_ascii_strdown(line->key, -1), "-", '_');
    const char *text = line->value != NULL ? line->value : "1";
    if (!mh_is_word(name, "_") || *text == '\0')
        return mh_fail(error, MH_ERROR_USAGE, "%s: expected 'variable = value'", line->place);
    if (kind == GLOBAL_VARIABLES) {
        g_ptr_array_add(config->globals, g_strdup(name));
        g_ptr_array_add(config->globals, compose("GLOBAL", name, text));
    } else if (strcmp(name, "sql_log_bin") == 0 && config->command->id == MH_COMMAND_LOAD) {
        g_autofree char *word = g_strndup(text, strcspn(text, " \t/"));
        if (!mh_flag_parse(word, &self->logs_by_file))
            return mh_fail(error, MH_ERROR_USAGE, "%s: sql_log_bin takes 0 or 1", line->place);
    } else if (strcmp(name, "sql_select_limit") == 0 || strcmp(name, "system_versioning_asof") == 0) {
        return mh_fail(error, MH_ERROR_USAGE,
                       "%s: %s would change which rows are read, and is not supported. Use where or limit in a "
                       "per-table section",
                       line->place, name);
    } else if (is_ours_to_set(name)) {
        g_ptr_array_add(
            strcmp(name, "time_zone") == 0 ? config->warnings : config->details,
            g_strdup_printf("%s: %s is ignored, since myhaul sets it so that values stay exact", line->place, name));
    } else {
        mh_translator_add_session(self, compose("SESSION", name, text));
    }
    return TRUE;
}

gboolean
mh_translate_groups(MhTranslator *self, GPtrArray *uses, GError **error)
{
    const int most_specific = 4; /* product, major, minor and patch */
    for (int level = 0; level <= most_specific; level++) {
        MH_FOREACH (const MhOptionLine, line, self->compat->lines) {
            GroupKind kind = OPTIONS;
            if (specificity(classify(self->compat, line, &kind), self->compat->product) != level)
                continue;
            if (kind == OPTIONS ? !take_option(self, line, uses, error) : !take_variable(self, line, kind, error))
                return FALSE;
        }
    }
    return TRUE;
}
