#include "index_layout.h"

#include "myhaul/base/bytes.h"

static const char *const system_names[] = { "DB_ROW_ID", "DB_TRX_ID", "DB_ROLL_PTR", NULL };
static const guint system_sizes[DATA_N_SYS_COLS] = { 6, 6, 7 };

static int
find_field(const MhBuildPlan *plan, const char *name)
{
    int system = mh_name_index(system_names, name);
    return system >= 0 ? (int)plan->table->columns->len + system : mh_columns_find(plan->table->columns, name);
}

static gboolean
describe_fields(MhTableLayout *self, const MhBuildPlan *plan, const GArray *columns, GError **error)
{
    if (columns->len != self->column_count + DATA_N_SYS_COLS)
        return mh_fail(error, MH_ERROR_FAILED, "the server stores other columns than the dump has");
    for (guint i = 0; i < columns->len; i++) {
        const MhCfgColumn *described = &g_array_index(columns, MhCfgColumn, i);
        const MhColumnDef *column = mh_table_def_column(plan->definition, described->name);
        int position = find_field(plan, described->name);
        gboolean is_system = position >= (int)self->column_count;
        if (position < 0 || self->fields[position].name != NULL || (column == NULL && !is_system))
            return mh_fail(error, MH_ERROR_FAILED, "the server stores a column %s, which the dump does not have",
                           described->name);
        if (is_system)
            self->fields[position] = (MhField){ .name = described->name,
                                                .size = system_sizes[(guint)position - self->column_count],
                                                .is_fixed = TRUE };
        else if (!mh_field_init(&self->fields[position], described, plan->table->columns->pdata[position], column,
                                error))
            return FALSE;
        self->fields[position].has_late_times = plan->has_late_times;
    }
    return TRUE;
}

static gboolean
prepare_order(MhField *field, const MhBuildPlan *plan, gboolean is_mariadb, GError **error)
{
    gboolean needs_weights = field->order == ORDER_STRING && field->collation != 0;
    if (needs_weights)
        field->weights = plan->find_weights(plan->data, field->collation, error);
    if (needs_weights && field->weights == NULL)
        return FALSE;
    return (field->order != ORDER_NONE &&
            !(is_mariadb && field->is_padded && !mh_weights_rules(field->weights)->pads)) ||
           mh_fail(error, MH_ERROR_FAILED, "the order of column %s is not known", field->name);
}

static const MhElement *
find_declaration(const MhTableDef *definition, const char *name)
{
    MH_FOREACH (const MhElement, element, definition->elements)
        if (element->kind >= MH_ELEMENT_PRIMARY && element->kind <= MH_ELEMENT_INDEX &&
            g_strcmp0(element->name, name) == 0)
            return element;
    return NULL;
}

/* Some versions of MariaDB leave the direction out of the .cfg file. */
static gboolean
is_as_declared(const MhCfgIndex *index, const MhTableDef *definition)
{
    const MhElement *declared = find_declaration(definition, index->name);
    if (declared == NULL)
        return index->flags == DICT_CLUSTERED && index->unique_parts == 1;
    if (declared->parts->len != index->declared_parts ||
        (declared->kind != MH_ELEMENT_INDEX) != ((index->flags & DICT_UNIQUE) != 0))
        return FALSE;
    for (guint i = 0; i < declared->parts->len; i++)
        if (g_array_index(declared->parts, MhIndexPart, i).descending !=
            g_array_index(index->parts, MhCfgField, i).descending)
            return FALSE;
    return TRUE;
}

static gboolean
describe_parts(const MhTableLayout *self, const MhBuildPlan *plan, const MhCfgIndex *described, MhIndex *index)
{
    guint nullable = 0;
    for (guint i = 0; i < index->part_count; i++) {
        const MhCfgField *part = &g_array_index(described->parts, MhCfgField, i);
        int position = find_field(plan, part->column);
        if (position < 0)
            return FALSE;
        const MhField *field = &self->fields[position];
        if (part->fixed_size > 0 &&
            (!field->is_fixed || part->fixed_size != (part->prefix > 0 ? MIN(part->prefix, field->size) : field->size)))
            return FALSE;
        index->parts[i] = (MhKeyField){ .field = field,
                                        .position = (guint)position,
                                        .prefix = part->prefix,
                                        .fixed_size = part->fixed_size,
                                        .descending = part->descending };
        index->parts[i].is_word = part->fixed_size > 0 && field->size <= sizeof(guint64) &&
                                  field->order != ORDER_STRING && field->store != mh_stored_binary;
        index->is_plain &= i >= index->key_parts || (field->order == ORDER_BYTES && part->fixed_size > 0 &&
                                                     !field->nullable && !part->descending);
        index->key_size += i < index->key_parts ? part->fixed_size : 0;
        index->unique_size += i < index->unique_parts ? part->fixed_size : 0;
        index->has_prefix |= part->prefix > 0;
        nullable += (guint)field->nullable;
    }
    index->null_bytes = (nullable + 7) / 8;
    return nullable == described->nullable_parts;
}

static gboolean
describe_index(MhTableLayout *self, const MhBuildPlan *plan, const MhCfgFile *cfg, guint number, GError **error)
{
    const MhCfgIndex *described = &g_array_index(cfg->indexes, MhCfgIndex, number);
    guint count = described->parts->len;
    gboolean is_clustered = number == 0;
    MhIndex *index = &self->indexes[number];
    *index = (MhIndex){ .name = described->name,
                        .id = described->id,
                        .root = described->root,
                        .is_clustered = is_clustered,
                        .parts = g_new0(MhKeyField, count),
                        .part_count = count,
                        .key_parts = is_clustered ? described->unique_parts : count,
                        .unique_parts = described->flags != 0 ? described->unique_parts : 0,
                        .is_plain = TRUE };
    if ((described->flags & ~(guint)DICT_UNIQUE) != (is_clustered ? DICT_CLUSTERED : 0) ||
        described->unique_parts == 0 || MAX(described->unique_parts, described->declared_parts) > count ||
        !is_as_declared(described, plan->definition) || !describe_parts(self, plan, described, index))
        return mh_fail(error, MH_ERROR_FAILED, "the server stores index %s in an unknown way", index->name);
    if (!plan->may_number_rows && index->parts[0].position == self->column_count + DATA_ROW_ID)
        return mh_fail(error, MH_ERROR_FAILED, "the server numbers its rows, and would hand out those numbers again");
    for (guint i = 0; i < index->key_parts; i++)
        if (!prepare_order(&self->fields[index->parts[i].position], plan, cfg->is_mariadb, error))
            return FALSE;
    return TRUE;
}

MhTableLayout *
mh_table_layout_new(const MhBuildPlan *plan, GError **error)
{
    g_autoptr(MhCfgFile) cfg = mh_cfg_file_parse(plan->cfg_file, error);
    if (cfg == NULL)
        return NULL;
    g_autoptr(MhTableLayout) self = g_new(MhTableLayout, 1);
    guint columns = plan->table->columns->len;
    *self = (MhTableLayout){ .fields = g_new0(MhField, columns + DATA_N_SYS_COLS),
                             .column_count = columns,
                             .indexes = g_new0(MhIndex, cfg->indexes->len),
                             .index_count = cfg->indexes->len,
                             .local_prefix = cfg->is_compact ? COMPACT_LOCAL_PREFIX : 0 };
    if (!describe_fields(self, plan, cfg->columns, error))
        return NULL;
    for (guint i = 0; i < self->index_count; i++)
        if (!describe_index(self, plan, cfg, i, error))
            return NULL;
    return g_steal_pointer(&self);
}

void
mh_table_layout_free(MhTableLayout *self)
{
    for (guint i = 0; i < self->column_count; i++)
        mh_field_clear(&self->fields[i]);
    for (guint i = 0; i < self->index_count; i++)
        g_free(self->indexes[i].parts);
    g_free(self->fields);
    g_free(self->indexes);
    g_free(self);
}
