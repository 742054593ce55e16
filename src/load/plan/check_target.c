/* What the target's settings, version and other tables would make it refuse. */
#include "check_settings.h"
#include "database_collation.h"
#include "myhaul/base/bytes.h"
#include "myhaul/server/features.h"
#include "myhaul/sql/constraints.h"

#define FIRST_WITH_DICTIONARY 80000
#define LONGEST_NAME 64

typedef struct {
    MhLoader *loader;
    MhFeatures *features;
    gboolean requires_unique_parents;
    GHashTable *constraints; /* from constraint_key() to the name of the table that has it, or is to have it */
} Checks;

char *
mh_row_size_obstacle(const MhTableLoad *load, guint64 size)
{
    guint64 packet = mh_server_variable_number(load->loader->server, "max_allowed_packet");
    guint64 limit = mh_transaction_limit(load->loader, mh_table_is_transactional(load));
    if (size > packet)
        return g_strdup_printf("%s has a row of %" G_GUINT64_FORMAT
                               " bytes, but the target's max_allowed_packet is %" G_GUINT64_FORMAT
                               ". Raise it with SET GLOBAL max_allowed_packet = 1073741824",
                               load->table->label, size, packet);
    if (size > limit)
        return g_strdup_printf("%s has a row of %" G_GUINT64_FORMAT
                               " bytes, but the target's max_binlog_cache_size, or its "
                               "cluster, limits a transaction to %" G_GUINT64_FORMAT,
                               load->table->label, size, limit);
    return NULL;
}

static void
check_rows(MhLoader *loader, const MhTableLoad *load)
{
    const MhObject *table = load->table;
    char *obstacle = mh_row_size_obstacle(load, table->largest_row);
    if (obstacle != NULL)
        g_ptr_array_add(loader->obstacles, obstacle);
    if (table->row_start != NULL && table->rows > 0 && table->obstacles == NULL &&
        mh_server_variable(loader->server, "system_versioning_insert_history") == NULL)
        mh_loader_obstruct(loader, "%s has a history, which needs MariaDB 10.11 or later", table->label);
}

static gboolean
is_disabled(const MhServer *server, const char *engine)
{
    const char *list = mh_server_variable(server, "disabled_storage_engines");
    g_auto(GStrv) disabled = g_strsplit_set(list != NULL ? list : "", ", ", -1);
    const char *enforced = mh_server_variable(server, "enforce_storage_engine");
    return mh_name_index((const char *const *)disabled, engine) >= 0 ||
           (enforced != NULL && *enforced != '\0' && g_ascii_strcasecmp(enforced, engine) != 0);
}

static gboolean
has_key(const MhTableDef *table, const GArray *columns, gboolean unique)
{
    for (guint i = 0; i < table->elements->len; i++) {
        const MhElement *key = table->elements->pdata[i];
        gboolean is_unique = key->kind == MH_ELEMENT_PRIMARY || key->kind == MH_ELEMENT_UNIQUE;
        gboolean matches = unique ? is_unique && key->parts->len == columns->len
                                  : (is_unique || key->kind == MH_ELEMENT_INDEX) && key->parts->len >= columns->len;
        for (guint k = 0; matches && k < columns->len; k++) {
            const MhIndexPart *part = &g_array_index(key->parts, MhIndexPart, k);
            const char *wanted = g_array_index(columns, MhIndexPart, k).column;
            matches = part->column != NULL && wanted != NULL && !part->is_prefix &&
                      g_ascii_strcasecmp(part->column, wanted) == 0;
        }
        if (matches)
            return TRUE;
    }
    return FALSE;
}

static void
check_foreign_key(const Checks *self, const MhTableLoad *child, const MhElement *key)
{
    MhLoader *loader = self->loader;
    const char *database = key->parent_database != NULL ? key->parent_database : child->table->database;
    const MhTableLoad *parent = g_hash_table_lookup(
        loader->by_object, mh_loader_incoming(loader, MH_OBJECT_TABLE, database, key->parent_table));
    if (self->requires_unique_parents && parent != NULL && !has_key(parent->definition, key->parent_parts, TRUE))
        mh_loader_obstruct(loader,
                           "%s: the foreign key %s refers to no unique key, which the target refuses. SET GLOBAL "
                           "restrict_fk_on_non_standard_key = OFF",
                           child->table->label, key->name);
    /* Older servers keep such keys, which come of renaming a table, and of dropping the parent unchecked. */
    if (mh_server_is_mariadb(loader->server) || mh_server_version_number(loader->server) < FIRST_WITH_DICTIONARY)
        return;
    if (g_utf8_validate(key->name, -1, NULL) && g_utf8_strlen(key->name, -1) > LONGEST_NAME)
        mh_loader_obstruct(loader, "%s: the name of the foreign key %s is too long for the target", child->table->label,
                           key->name);
    if (parent != NULL && key->parent_parts->len == 1 && !has_key(parent->definition, key->parent_parts, FALSE))
        mh_loader_obstruct(loader, "%s: the foreign key %s refers to a column with no index, which the target refuses",
                           child->table->label, key->name);
}

static char *
constraint_key(const MhServer *server, const char *database, const char *table, MhElementKind kind, const char *name)
{
    return mh_constraint_key(mh_server_is_mariadb(server), mh_server_version_number(server), database, table, kind,
                             name);
}

static void
claim_name(const Checks *self, const MhObject *table, const MhElement *constraint)
{
    char *key = constraint_key(self->loader->server, table->database, table->name, constraint->kind, constraint->name);
    const char *rival = g_hash_table_lookup(self->constraints, key);
    if (rival != NULL)
        mh_loader_obstruct(self->loader,
                           "%s: the name of its constraint %s is taken, by table %s. Drop that constraint",
                           table->label, constraint->name, rival);
    /* The source may have let two tables share a name that the target does not. */
    g_hash_table_insert(self->constraints, key, g_strdup(table->name));
}

static void
check_definition(const Checks *self, const MhTableLoad *load)
{
    MhLoader *loader = self->loader;
    const MhObject *table = load->table;
    const char *engine = load->definition->engine;
    if (engine != NULL &&
        (!mh_features_has(self->features, MH_FEATURE_ENGINE, engine) || is_disabled(loader->server, engine)))
        mh_loader_obstruct(loader, "%s: the target does not offer the engine %s", table->label, engine);
    const char *tablespace = load->definition->tablespace;
    if (tablespace != NULL && !g_str_has_prefix(tablespace, "innodb_") && !mh_server_is_mariadb(loader->server) &&
        !mh_features_has(self->features, MH_FEATURE_TABLESPACE, tablespace))
        mh_loader_obstruct(loader, "%s: the target has no tablespace %s. Create it", table->label, tablespace);
    for (guint i = 0; i < load->definition->elements->len; i++) {
        const MhElement *element = load->definition->elements->pdata[i];
        if (element->name == NULL || (element->kind != MH_ELEMENT_FOREIGN_KEY && element->kind != MH_ELEMENT_CHECK))
            continue;
        if (element->kind == MH_ELEMENT_FOREIGN_KEY)
            check_foreign_key(self, load, element);
        if (table->obstacles == NULL)
            claim_name(self, table, element);
    }
}

static gboolean
read_constraints(const Checks *self, const MhObject *database, GError **error)
{
    const MhLoader *loader = self->loader;
    g_autoptr(MhResult) rows = mh_conn_query(mh_loader_conn(loader), error,
                                             "SELECT CONSTRAINT_NAME, CONSTRAINT_TYPE = 'CHECK', TABLE_NAME"
                                             " FROM information_schema.TABLE_CONSTRAINTS WHERE TABLE_SCHEMA = %S"
                                             " AND CONSTRAINT_TYPE IN ('FOREIGN KEY', %S)",
                                             database->name, mh_server_is_mariadb(loader->server) ? "" : "CHECK");
    /* What a stopped import has left under a temporary name is dropped, or becomes the table itself. */
    while (rows != NULL && mh_result_next(rows))
        if (!g_str_has_prefix(mh_result_text(rows, 2), MH_JOURNAL_PREFIX) &&
            !mh_loader_sweeps(loader, database->name, MH_OBJECT_TABLE, mh_result_text(rows, 2)) &&
            !mh_loader_creates(loader,
                               mh_loader_incoming(loader, MH_OBJECT_TABLE, database->name, mh_result_text(rows, 2))))
            g_hash_table_insert(
                self->constraints,
                constraint_key(loader->server, database->name, mh_result_text(rows, 2),
                               mh_result_number(rows, 1) != 0 ? MH_ELEMENT_CHECK : MH_ELEMENT_FOREIGN_KEY,
                               mh_result_text(rows, 0)),
                g_strdup(mh_result_text(rows, 2)));
    return rows != NULL;
}

gboolean
mh_check_target(MhLoader *loader, GError **error)
{
    g_autoptr(MhFeatures) features = mh_features_new(mh_loader_conn(loader));
    g_autoptr(GHashTable) constraints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    Checks self = { loader, features, .constraints = constraints };
    if (!mh_check_settings(loader, error) ||
        !mh_conn_setting_is_on(mh_loader_conn(loader), "restrict_fk_on_non_standard_key", &self.requires_unique_parents,
                               error))
        return FALSE;
    for (guint i = 0; i < loader->catalog->objects->len; i++) {
        const MhObject *object = loader->catalog->objects->pdata[i];
        gboolean is_entered = object->kind == MH_OBJECT_DATABASE && object->definition != NULL &&
                              mh_loader_existing(loader, object) != NULL;
        if (is_entered &&
            (!read_constraints(&self, object, error) || !mh_check_database_collation(loader, object, error)))
            return FALSE;
        for (guint k = 0; object->obstacles != NULL && mh_loader_creates(loader, object) && k < object->obstacles->len;
             k++)
            mh_loader_obstruct(loader, "%s: %s", object->label, (const char *)object->obstacles->pdata[k]);
    }
    for (guint i = 0; i < loader->tables->len; i++) {
        const MhTableLoad *table = loader->tables->pdata[i];
        check_rows(loader, table);
        if (table->target == NULL)
            check_definition(&self, table);
    }
    return mh_features_check(features, error);
}
