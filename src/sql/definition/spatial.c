#include "myhaul/sql/definition/spatial.h"

#include "myhaul/sql/quote.h"

gboolean
mh_reference_system_is_standard(const MhReferenceSystem *self)
{
    return g_strcmp0(self->organization, MH_STANDARD_ORGANIZATION) == 0 && self->organization_id != NULL &&
           g_ascii_strtoull(self->organization_id, NULL, 10) == self->id && self->id <= MH_LAST_STANDARD_SRID;
}

const MhObject *
mh_reference_system_find_user(const MhReferenceSystem *self, const GPtrArray *objects)
{
    g_autofree char *srid = g_strdup_printf("%u", self->id);
    MH_FOREACH (const MhObject, object, objects)
        if (object->srids != NULL && g_strv_contains((const char *const *)object->srids, srid))
            return object;
    return NULL;
}

void
mh_catalog_narrow_reference_systems(MhCatalog *catalog)
{
    g_autoptr(GPtrArray) all = catalog->reference_systems;
    catalog->reference_systems = mh_reference_system_list_new();
    MH_FOREACH (const MhReferenceSystem, system, all) {
        if (mh_reference_system_find_user(system, catalog->objects) == NULL)
            continue;
        MhReferenceSystem copy = { .id = system->id,
                                   .name = g_strdup(system->name),
                                   .definition = g_strdup(system->definition),
                                   .organization = g_strdup(system->organization),
                                   .organization_id = g_strdup(system->organization_id),
                                   .description = g_strdup(system->description) };
        g_ptr_array_add(catalog->reference_systems, g_memdup2(&copy, sizeof copy));
    }
}

char *
mh_reference_system_statement(const MhReferenceSystem *self)
{
    GString *statement = g_string_new(NULL);
    mh_sql_append(statement, "CREATE SPATIAL REFERENCE SYSTEM IF NOT EXISTS %U NAME %S DEFINITION %S",
                  (guint64)self->id, self->name, self->definition);
    if (self->organization != NULL && self->organization_id != NULL)
        mh_sql_append(statement, " ORGANIZATION %S IDENTIFIED BY %s", self->organization, self->organization_id);
    if (self->description != NULL)
        mh_sql_append(statement, " DESCRIPTION %S", self->description);
    return g_string_free(statement, FALSE);
}
