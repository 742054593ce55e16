#include "attributes.h"

#include "myhaul/base/bytes.h"
#include "myhaul/server/schema/histograms.h"
#include "myhaul/server/schema/presence.h"
#include "myhaul/server/schema/reference_systems.h"
#include "myhaul/sql/table/table_def.h"

static GHashTable *
string_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Sorted, so that two dumps of the same object say the same. NULL for none. */
static GStrv
list_strings(GHashTable *set)
{
    g_autoptr(GList) strings = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (const GList *item = strings; item != NULL; item = item->next)
        g_strv_builder_add(builder, item->data);
    return strings != NULL ? g_strv_builder_end(builder) : NULL;
}

/* A histogram holds values of the rows, also of those that the user has masked or left out. */
static void
withhold_values(const MhObject *table)
{
    if (table->has_rows && table->where == NULL && !table->is_masked)
        return;
    for (guint i = 0; i < table->histograms->len; i++)
        g_clear_pointer(&((MhHistogram *)table->histograms->pdata[i])->data, g_free);
}

static void
note_loadable_functions(MhObject *object, GHashTable *loadable)
{
    g_autoptr(GHashTable) called = string_set_new();
    for (MhLexer lexer = mh_lexer_start_definition(object); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        if (lexer.token.kind != MH_TOKEN_WORD || *lexer.next != '(')
            continue;
        g_autofree char *name = g_ascii_strdown(lexer.token.text, (gssize)lexer.token.length);
        if (g_hash_table_contains(loadable, name) && mh_is_word(name, "_"))
            g_hash_table_add(called, g_steal_pointer(&name));
    }
    object->loadable_functions = list_strings(called);
}

typedef struct {
    MhObject *object;
    const GPtrArray *own_systems;
    MhSnapshot *snapshot;
} Search;

/* A number in a definition that calls a spatial function may well be an SRID. */
static void
find_mentions(const Search *self, GHashTable *srids)
{
    g_autoptr(GHashTable) numbers = string_set_new();
    gboolean is_spatial = FALSE;
    for (MhLexer lexer = mh_lexer_start_definition(self->object); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        if (lexer.token.kind != MH_TOKEN_WORD)
            continue;
        is_spatial |= g_ascii_strncasecmp(lexer.token.text, "st_", strlen("st_")) == 0;
        if (g_ascii_isdigit(*lexer.token.text))
            g_hash_table_add(numbers, g_strndup(lexer.token.text, lexer.token.length));
    }
    for (guint i = 0; is_spatial && i < self->own_systems->len; i++) {
        g_autofree char *srid = g_strdup_printf("%u", ((const MhReferenceSystem *)self->own_systems->pdata[i])->id);
        if (g_hash_table_contains(numbers, srid))
            g_hash_table_add(srids, g_steal_pointer(&srid));
    }
}

static gboolean
is_geometry(const MhColumnDef *column)
{
    static const char *const types[] = {
        "geometry",        "point",        "linestring",         "polygon",        "multipoint",
        "multilinestring", "multipolygon", "geometrycollection", "geomcollection", NULL
    };
    return g_strv_contains(types, column->type);
}

static gboolean
find_in_rows(const Search *self, guint worker, const char *column, GHashTable *srids, GError **error)
{
    mh_snapshot_begin_read(self->snapshot, worker, self->object);
    if (!mh_inspect_srids(mh_snapshot_worker(self->snapshot, worker), self->object, column, srids, error))
        return FALSE;
    return mh_snapshot_check_ddl(self->snapshot, worker, self->object, TRUE, error);
}

/* In a column without an SRID, each value has its own. */
static gboolean
find_in_columns(const Search *self, guint worker, GHashTable *srids, GError **error)
{
    const MhObject *table = self->object;
    g_autoptr(MhTableDef) definition = mh_table_def_parse(table->definition, error);
    for (guint i = 0; definition != NULL && i < definition->columns->len; i++) {
        const MhColumnDef *column = definition->columns->pdata[i];
        if (column->has_srid)
            g_hash_table_add(srids, g_strdup_printf("%u", column->srid));
        else if (is_geometry(column) && table->has_rows && mh_columns_find(table->columns, column->name) >= 0 &&
                 !find_in_rows(self, worker, column->name, srids, error))
            return FALSE;
    }
    return definition != NULL;
}

static gboolean
find_srids(gpointer data, guint worker, GError **error)
{
    const Search *self = data;
    g_autoptr(GHashTable) srids = string_set_new();
    if (self->own_systems->len > 0)
        find_mentions(self, srids);
    if (self->object->kind == MH_OBJECT_TABLE && !find_in_columns(self, worker, srids, error))
        return FALSE;
    self->object->srids = list_strings(srids);
    return TRUE;
}

static gboolean
read_reference_systems(MhCatalog *catalog, gboolean takes_all, MhSnapshot *snapshot, MhJobs *jobs, GError **error)
{
    MhConn *conn = mh_snapshot_control(snapshot);
    g_autoptr(GPtrArray) own = mh_reference_systems_read(conn, NULL, error);
    if (own == NULL)
        return FALSE;
    for (guint i = 0; i < catalog->objects->len; i++) {
        Search search = { .object = catalog->objects->pdata[i], .own_systems = own, .snapshot = snapshot };
        if (search.object->definition != NULL)
            mh_jobs_run(jobs, "find SRIDs", find_srids, g_memdup2(&search, sizeof search), g_free, 0, NULL);
    }
    if (!mh_jobs_wait(jobs, error))
        return FALSE;

    g_autoptr(GString) wanted = g_string_new("SRS_ID IN (0");
    for (guint i = 0; takes_all && i < own->len; i++)
        g_string_append_printf(wanted, ",%u", ((const MhReferenceSystem *)own->pdata[i])->id);
    for (guint i = 0; i < catalog->objects->len; i++)
        for (char **srid = ((MhObject *)catalog->objects->pdata[i])->srids; srid != NULL && *srid != NULL; srid++)
            g_string_append_printf(wanted, ",%s", *srid);
    GPtrArray *systems = mh_reference_systems_read(conn, g_string_append_c(wanted, ')')->str, error);
    if (systems != NULL)
        g_ptr_array_extend_and_steal(catalog->reference_systems, systems);
    return systems != NULL;
}

gboolean
mh_attributes_read(MhCatalog *catalog, const MhSelection *selection, MhSnapshot *snapshot, MhJobs *jobs, GError **error)
{
    MhConn *conn = mh_snapshot_control(snapshot);
    g_autoptr(GHashTable) loadable = mh_inspect_loadable_functions(conn, error);
    if (loadable == NULL || !mh_histograms_read(conn, catalog->objects, NULL, error))
        return FALSE;
    MH_FOREACH (MhObject, object, catalog->objects) {
        withhold_values(object);
        if (object->kind > MH_OBJECT_TABLE && object->definition != NULL && g_hash_table_size(loadable) > 0)
            note_loadable_functions(object, loadable);
    }
    return !mh_server_has_reference_systems(mh_conn_server(conn)) ||
           read_reference_systems(catalog, mh_selection_takes_all_databases(selection), snapshot, jobs, error);
}
