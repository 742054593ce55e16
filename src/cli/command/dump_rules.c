#include "dump_rules.h"

#include "commands.h"

#define REMEDY "Only dump, backup and copy apply them. To go without them, leave that file out, or use --no-defaults"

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
    for (guint i = 0; i < rules->len; i++) {
        const MhRule *rule = rules->pdata[i];
        if (rule->kind != MH_RULE_EXPORT && mh_rule_covers(rule, object->database, table))
            return rule;
    }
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
find_stray(const MhConfig *config, const MhCatalog *whole)
{
    const GPtrArray *rules = config->dump_rules;
    gboolean is_renamed = config->adapt.renames != NULL || config->adapt.into != NULL;
    /* Such a file has the rules for all that a host dumps, as has a standard one. */
    gboolean is_shared = shows_rules(whole, rules);
    for (guint i = 0; i < rules->len; i++) {
        const MhRule *rule = rules->pdata[i];
        gboolean is_meant = is_renamed || (rule->is_named && !is_shared);
        if (is_meant && rule->kind != MH_RULE_EXPORT && !mh_rule_check_section(rule, whole->objects, NULL))
            return rule;
    }
    return NULL;
}

gboolean
mh_dump_rules_check(const MhConfig *config, const MhCatalog *whole, const MhCatalog *selected, GError **error)
{
    const GPtrArray *rules = config->dump_rules;
    if (rules == NULL)
        return TRUE;
    for (guint i = 0; i < selected->objects->len; i++) {
        const MhObject *object = selected->objects->pdata[i];
        const MhRule *rule = find_unmet(rules, object);
        if (rule != NULL)
            return mh_fail(error, MH_ERROR_USAGE,
                           "%s: %s cannot apply per-table rules, and the dump does not show that %s was taken under "
                           "these. " REMEDY,
                           rule->place, config->command->name, object->label);
    }
    const MhRule *stray = find_stray(config, whole);
    return stray == NULL ||
           mh_fail(error, MH_ERROR_USAGE,
                   "%s: %s cannot apply per-table rules, and this one names no table of the dump. " REMEDY,
                   stray->place, config->command->name);
}

gboolean
mh_dump_rules_refuse(const MhConfig *config, const char *subject, GError **error)
{
    return config->dump_rules == NULL ||
           mh_fail(error, MH_ERROR_USAGE, "%s: per-table rules cannot be applied to %s. " REMEDY,
                   ((const MhRule *)config->dump_rules->pdata[0])->place, subject);
}
