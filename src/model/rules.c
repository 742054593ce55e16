#include "myhaul/model/rules.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/error.h"
#include "name_list.h"

#define MASK_LIKE "^['\"]?(keyed|random[a-z_]+|regex|apply|constant)(['\" \t]|$)"
#define NULL_LIKE "^['\"]?null['\"]?$"
/* Such as [mysqld_safe], [mariadb-10.11] and [client.prod]. */
#define PROGRAM_LIKE "^(my(sql|haul|dumper|loader)|maria|server|client)[^.]*(\\.\\d+)?$|^(client|mysqld|mariadbd?)\\."
#define EXPRESSION_PREFIX "columns_on_select_replace_"

/* In the order of MhRuleKind. */
static const char *const keys[] = {
    "where", "limit", "object_to_export", "columns_on_select", "columns_on_insert", "columns_on_select_replace", NULL
};

/* Where the first of `stops` stands outside quotes, or else the end. */
static const char *
find_unquoted(const char *at, const char *stops)
{
    for (char quote = '\0'; *at != '\0' && (quote != '\0' || strchr(stops, *at) == NULL); at++) {
        if (quote != '\0' && quote != '`' && *at == '\\' && at[1] != '\0')
            at++;
        else if (*at == quote)
            quote = '\0';
        else if (quote == '\0' && strchr("'\"`", *at) != NULL)
            quote = *at;
    }
    return at;
}

static char *
copy_stripped(const char *start, const char *end)
{
    return g_strstrip(g_strndup(start, (gsize)(end - start)));
}

MhOptionLine *
mh_option_line_new(const char *group, const char *text, const char *place)
{
    const char *end = find_unquoted(text, "=#");
    MhOptionLine *self = g_new(MhOptionLine, 1);
    *self = (MhOptionLine){ .group = copy_stripped(group, find_unquoted(group, "]")),
                            .key = copy_stripped(text, end),
                            .value = *end == '=' ? copy_stripped(end + 1, find_unquoted(end + 1, "#")) : NULL,
                            .place = g_strdup(place) };
    return self;
}

void
mh_option_line_free(MhOptionLine *self)
{
    g_free(self->group);
    g_free(self->key);
    g_free(self->value);
    g_free(self->place);
    g_free(self);
}

char *
mh_option_value_unquote(const char *text)
{
    const char *close = *text == '\'' || *text == '"' ? strchr(text + 1, *text) : NULL;
    return close != NULL && close[1] == '\0' ? g_strndup(text + 1, (gsize)(close - text - 1)) : g_strdup(text);
}

static void
rule_free(gpointer data)
{
    MhRule *rule = data;
    g_free(rule->database);
    g_free(rule->table);
    g_free(rule->column);
    g_free(rule->text);
    g_free(rule->place);
    g_free(rule);
}

/* Passes a name in backticks. NULL if none is there. */
static char *
take_name(const char **at)
{
    return **at == '`' ? mh_name_take_quoted(at) : NULL;
}

static gboolean
parse_section(MhRule *rule, const char *at)
{
    rule->database = take_name(&at);
    if (rule->database == NULL || *at++ != '.')
        return FALSE;
    rule->table = take_name(&at);
    return rule->table != NULL && *at == '\0';
}

static gboolean
parse_parts(MhRule *rule, GError **error)
{
    static const char *const names[] = { "SCHEMA", "DATA", "TRIGGER", "ALL", "NONE", NULL };
    static const guint bits[] = { MH_PART_SCHEMA, MH_PART_DATA, MH_PART_TRIGGER, MH_ALL_PARTS, 0 };
    g_auto(GStrv) words = g_strsplit(rule->text, ",", -1);
    for (char **word = words; *word != NULL; word++) {
        int index = mh_name_index(names, g_strstrip(*word));
        if (index < 0)
            return mh_fail(error, MH_ERROR_USAGE, "'%s' is none of SCHEMA, DATA, TRIGGER, ALL and NONE", *word);
        rule->number |= bits[index];
    }
    return TRUE;
}

/* myhaul chooses its own chunks, and proves a dump by its own digests. One key is for myloader. */
static gboolean
only_tunes(const char *key)
{
    return mh_name_index((const char *const[]){ "rows", "num_threads", "object_to_import", NULL }, key) >= 0 ||
           (g_str_has_prefix(key, "skip_") && g_str_has_suffix(key, "_checksums"));
}

static char *
fold_key(const char *key)
{
    return g_strdelimit(g_ascii_strdown(key, (gssize)strcspn(key, "`")), "-", '_');
}

static gboolean
looks_like(const char *pattern, const char *text)
{
    return text != NULL && g_regex_match_simple(pattern, text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

gboolean
mh_option_group_hides_text(const char *group)
{
    const char *rest = find_unquoted(group, "]");
    if (*rest == '\0' || strchr(group, '`') == NULL)
        return FALSE;
    rest += 1 + strspn(rest + 1, " \t");
    return *rest != '\0' && *rest != '#' && *rest != ';';
}

gboolean
mh_option_line_is_rule(const MhOptionLine *self)
{
    g_autofree char *folded = fold_key(self->key);
    if (strchr(self->group, '`') != NULL || strchr(self->key, '`') != NULL || g_str_has_prefix(folded, "columns_on_"))
        return TRUE;
    gboolean has_dot = strchr(self->group, '.') != NULL;
    if (has_dot && mh_name_index(keys, folded) >= 0)
        return TRUE;
    return !looks_like(PROGRAM_LIKE, self->group) &&
           (looks_like(MASK_LIKE, self->value) || (has_dot && looks_like(NULL_LIKE, self->value)));
}

static gboolean
parse_key(MhRule *rule, const char *key, const char *folded, GError **error)
{
    const char *column = strchr(key, '`');
    int index = mh_name_index(keys, folded);
    if (column == NULL && index >= 0) {
        rule->kind = (MhRuleKind)index;
        return TRUE;
    }
    if (column != NULL && (*folded == '\0' || strcmp(folded, EXPRESSION_PREFIX) == 0)) {
        rule->kind = *folded == '\0' ? MH_RULE_MASK : MH_RULE_EXPRESSION;
        rule->column = take_name(&column);
        /* What follows the name only tells several rules of one column apart, so it must not be a second name. */
        if (rule->column != NULL && strchr(column, '`') == NULL)
            return TRUE;
    }
    if (strcmp(folded, "partition_regex") == 0)
        return mh_fail(error, MH_ERROR_USAGE, "partition_regex is not supported. Choose the rows with where");
    return mh_fail(error, MH_ERROR_USAGE, "%s is no key of a per-table section. A column's name goes in backticks",
                   key);
}

static gboolean
add_rule(GPtrArray *rules, const MhOptionLine *line, GError **error)
{
    g_autofree char *folded = fold_key(line->key);
    if (only_tunes(folded) && strchr(line->key, '`') == NULL)
        return TRUE;
    MhRule *rule = g_new0(MhRule, 1);
    g_ptr_array_add(rules, rule);
    rule->place = g_strdup(line->place);
    if (!parse_section(rule, line->group))
        return mh_fail(error, MH_ERROR_USAGE, "the section [%s] is not written as [`database`.`table`]", line->group);
    if (!g_utf8_validate(line->key, -1, NULL) || (line->value != NULL && !g_utf8_validate(line->value, -1, NULL)))
        return mh_fail(error, MH_ERROR_USAGE, "the line is not UTF-8");
    if (!parse_key(rule, line->key, folded, error))
        return FALSE;
    if (line->value == NULL || *line->value == '\0')
        return mh_fail(error, MH_ERROR_USAGE, "%s needs a value", line->key);
    /* An expression may be a string of SQL. */
    rule->text = rule->kind == MH_RULE_EXPRESSION ? g_strdup(line->value) : mh_option_value_unquote(line->value);
    if (rule->kind == MH_RULE_EXPORT)
        return parse_parts(rule, error);
    return rule->kind != MH_RULE_LIMIT ||
           g_ascii_string_to_unsigned(rule->text, 10, 0, G_MAXINT64, &rule->number, NULL) ||
           mh_fail(error, MH_ERROR_USAGE, "limit takes a whole number, not '%s'", rule->text);
}

GPtrArray *
mh_rules_new(void)
{
    return g_ptr_array_new_with_free_func(rule_free);
}

gboolean
mh_rules_add(GPtrArray *rules, const MhOptionLine *line, GError **error)
{
    return add_rule(rules, line, error) ? TRUE : mh_fail_while(error, "%s", line->place);
}

gboolean
mh_rule_covers(const MhRule *self, const char *database, const char *table)
{
    return (*self->database == '\0' || strcmp(self->database, database) == 0) &&
           (*self->table == '\0' || strcmp(self->table, table) == 0);
}

gboolean
mh_rule_check_section(const MhRule *self, const GPtrArray *tables, GError **error)
{
    gboolean is_about_rows = self->kind != MH_RULE_EXPORT;
    MH_FOREACH (const MhObject, object, tables) {
        gboolean fits = is_about_rows ? object->kind == MH_OBJECT_TABLE : mh_object_is_like_table(object);
        if (fits && mh_rule_covers(self, object->database, object->name))
            return TRUE;
    }
    return mh_fail(error, MH_ERROR_USAGE,
                   "%s: the section [`%s`.`%s`] names no table. Names must be exact, in case too", self->place,
                   self->database, self->table);
}

static void
append_rule(GString *text, const MhRule *rule)
{
    g_string_append_printf(text, "%s`%s`%s`%s`%s\n", rule->kind < MH_RULE_EXPRESSION ? keys[rule->kind] : "",
                           rule->database, rule->table, rule->column != NULL ? rule->column : "", rule->text);
}

char *
mh_rules_digest(const GPtrArray *rules, const char *database, const char *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; rules != NULL && i < rules->len; i++) {
        const MhRule *rule = rules->pdata[i];
        if (rule->kind != MH_RULE_EXPORT && mh_rule_covers(rule, database, table))
            append_rule(text, rule);
    }
    return text->len > 0 ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1) : NULL;
}

char *
mh_rules_describe(const GPtrArray *rules)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < rules->len; i++)
        append_rule(text, rules->pdata[i]);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    return g_strdup_printf(MH_RULES_LEAD "%.8s", hash);
}

static int
specificity(const MhRule *rule)
{
    return rule == NULL ? -1 : 2 * (*rule->table != '\0') + (*rule->database != '\0');
}

const MhRule *
mh_rules_find(const GPtrArray *rules, MhRuleKind kind, const char *database, const char *table)
{
    const MhRule *found = NULL;
    for (guint i = 0; rules != NULL && i < rules->len; i++) {
        const MhRule *rule = rules->pdata[i];
        if (rule->kind == kind && mh_rule_covers(rule, database, table) && specificity(rule) >= specificity(found))
            found = rule;
    }
    return found;
}
