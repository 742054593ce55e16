/* Only a dump applies per-table rules. A command that hands on the rows of one must not pass over them. */
#include "myhaul/model/rules.h"
#include "myhaul/restore/input.h"

static gboolean
was_dumped_under(const MhObject *table, const GPtrArray *rules)
{
    g_autofree char *sha256 = mh_rules_digest(rules, table->database, table->name);
    return sha256 != NULL && g_strcmp0(sha256, table->rules_sha256) == 0;
}

/* The first rule that asks for less of the object, or other values, than the dump has. */
static const MhRule *
find_unmet(const GPtrArray *rules, const MhObject *object)
{
    const char *table = object->kind == MH_OBJECT_TRIGGER ? object->table : object->name;
    if (table == NULL || (object->kind != MH_OBJECT_TRIGGER && !mh_object_is_like_table(object)))
        return NULL;
    guint parts = object->kind == MH_OBJECT_TRIGGER
                      ? MH_PART_TRIGGER
                      : (object->definition != NULL ? MH_PART_SCHEMA : 0U) | (object->has_rows ? MH_PART_DATA : 0U);
    const MhRule *export = mh_rules_find(rules, MH_RULE_EXPORT, object->database, table);
    if (export != NULL && (parts & ~export->number) != 0)
        return export;
    if (!object->has_rows || was_dumped_under(object, rules))
        return NULL;
    MH_FOREACH (const MhRule, rule, rules)
        if (rule->kind != MH_RULE_EXPORT && mh_rule_covers(rule, object->database, table))
            return rule;
    return NULL;
}

static gboolean
shows_rules(const MhCatalog *catalog, const GPtrArray *rules)
{
    for (guint i = 0; i < catalog->objects->len; i++)
        if (was_dumped_under(catalog->objects->pdata[i], rules))
            return TRUE;
    return FALSE;
}

/* A rule that names no table of the dump may be misspelled, or name a table as it is renamed. */
static const MhRule *
find_stray(const GPtrArray *rules, const MhCatalog *whole, gboolean is_renamed)
{
    /* Such a file has the rules for all that a host dumps, as has a standard one. */
    gboolean is_shared = shows_rules(whole, rules);
    MH_FOREACH (const MhRule, rule, rules) {
        gboolean is_meant = is_renamed || (rule->is_named && !is_shared);
        if (is_meant && rule->kind != MH_RULE_EXPORT && !mh_rule_check_section(rule, whole->objects, NULL))
            return rule;
    }
    return NULL;
}

gboolean
mh_check_dump_rules(const GPtrArray *rules, const MhAdaptOptions *adapt, const MhCatalog *whole,
                    const MhCatalog *selected, const char *command, GError **error)
{
    if (rules == NULL)
        return TRUE;
    MH_FOREACH (const MhObject, object, selected->objects) {
        const MhRule *rule = find_unmet(rules, object);
        if (rule != NULL)
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s: %s cannot apply per-table rules, and the dump does not show that %s was taken under "
                           "these. " MH_RULES_REMEDY,
                           rule->place, command, object->label);
    }
    const MhRule *stray = find_stray(rules, whole, adapt->renames != NULL || adapt->into != NULL);
    return stray == NULL ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s: %s cannot apply per-table rules, and this one names no table of the dump. " MH_RULES_REMEDY,
                   stray->place, command);
}
