#include "myhaul/sql/table/table_steps.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

static gboolean
is_index(const MhElement *element)
{
    return element->kind >= MH_ELEMENT_PRIMARY && element->kind <= MH_ELEMENT_FULLTEXT;
}

static const char *
first_column(const GArray *parts)
{
    return g_array_index(parts, MhIndexPart, 0).column;
}

static gboolean
leads_with(const MhElement *index, const char *column)
{
    const char *first = first_column(index->parts);
    return first != NULL && column != NULL && mh_equal_but_for_case(first, column);
}

static gboolean
primary_key_is(const MhElement *primary, const GArray *parts)
{
    if (primary == NULL || primary->parts->len != parts->len)
        return FALSE;
    for (guint i = 0; i < parts->len; i++) {
        const MhIndexPart *part = &g_array_index(primary->parts, MhIndexPart, i);
        if (part->is_prefix || g_strcmp0(part->column, g_array_index(parts, MhIndexPart, i).column) != 0)
            return FALSE;
    }
    return TRUE;
}

static gboolean
is_needed_at_once(const MhElement *index, const MhElement *primary, const MhTableDef *table,
                  const GPtrArray *referenced)
{
    /* Without a primary key a unique one may hold the rows, and a hashed one cannot be added in place. */
    if (index == primary || (index->kind == MH_ELEMENT_UNIQUE && (primary == NULL || index->is_hash)))
        return TRUE;
    if (g_strcmp0(index->name, "FTS_DOC_ID_INDEX") == 0)
        return TRUE;
    const MhColumnDef *counter = mh_table_def_auto_increment(table);
    if (counter != NULL && leads_with(index, counter->name) && (primary == NULL || !leads_with(primary, counter->name)))
        return TRUE;
    for (guint i = 0; referenced != NULL && i < referenced->len; i++) {
        const GArray *parts = ((const MhElement *)referenced->pdata[i])->parent_parts;
        if (leads_with(index, first_column(parts)) && !primary_key_is(primary, parts))
            return TRUE;
    }
    return FALSE;
}

/* The server lists a later index after an earlier one. So all up to the last one that is needed must stay. */
static guint
count_staying(const MhTableDef *table, const GPtrArray *referenced)
{
    const MhElement *primary = NULL;
    guint staying = 0;
    for (guint i = 0; i < table->elements->len; i++) {
        const MhElement *element = table->elements->pdata[i];
        if (element->kind == MH_ELEMENT_PRIMARY)
            primary = element;
        if (is_index(element) && is_needed_at_once(element, primary, table, referenced))
            staying = i + 1;
    }
    return staying;
}

/* ALTER TABLE rounds a FLOAT's default to six digits. */
gboolean
mh_table_survives_alter(const MhTableDef *definition)
{
    MH_FOREACH (const MhColumnDef, column, definition->columns)
        if (mh_span_digits(column->default_literal) > 6 && strcmp(column->type, "float") == 0 && !column->has_scale)
            return FALSE;
    return TRUE;
}

void
mh_table_append_kept_defaults(GString *alteration, const MhTableDef *definition)
{
    if (mh_table_survives_alter(definition))
        return;
    MH_FOREACH (const MhColumnDef, column, definition->columns) {
        MhSpan value = column->default_literal;
        if (strcmp(column->type, "float") != 0 || value.start == NULL)
            continue;
        mh_sql_append(alteration, ", ALTER COLUMN %N SET DEFAULT ", column->name);
        g_string_append_len(alteration, value.start, value.end - value.start);
    }
}

/* Servers refuse to add some foreign keys on a generated column, or on one that it is made of. */
static gboolean
has_key_on_generating_column(const MhTableDef *table)
{
    g_autoptr(GPtrArray) generating = mh_table_def_generating_columns(table, FALSE);
    MH_FOREACH (const MhElement, key, table->elements)
        for (guint i = 0; key->kind == MH_ELEMENT_FOREIGN_KEY && i < key->parts->len; i++)
            if (g_ptr_array_find(generating,
                                 mh_table_def_column(table, g_array_index(key->parts, MhIndexPart, i).column), NULL))
                return TRUE;
    return FALSE;
}

static gboolean
can_split(const MhTableDef *table)
{
    if (table->engine == NULL || g_ascii_strcasecmp(table->engine, "InnoDB") != 0 || table->versioned ||
        table->has_secondary_engine || mh_table_def_has(table, MH_ELEMENT_OTHER) || !mh_table_survives_alter(table))
        return FALSE;
    return !mh_table_def_has_generated(table) || !has_key_on_generating_column(table);
}

static void
append_span(GString *out, const char *joint, MhSpan span)
{
    g_string_append_len(g_string_append(out, joint), span.start, span.end - span.start);
}

static void
add_clause(GString *clauses, const MhElement *element)
{
    append_span(clauses, clauses->len > 0 ? ", ADD " : "ADD ", element->span);
}

static GString *
build_unique_check(const MhTableDef *definition, GHashTable *later)
{
    g_autoptr(GString) check = g_string_new(NULL);
    g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);
    MH_FOREACH (const MhElement, key, definition->elements) {
        if (key->kind != MH_ELEMENT_UNIQUE || !g_hash_table_contains(later, key))
            continue;
        append_span(check, check->len > 0 ? "," : "(", key->span);
        for (guint i = 0; i < key->parts->len; i++)
            g_hash_table_add(
                used, (gpointer)mh_table_def_column(definition, g_array_index(key->parts, MhIndexPart, i).column));
    }
    if (check->len == 0)
        return NULL;
    const char *joint = ") ENGINE=InnoDB ROW_FORMAT=DYNAMIC SELECT ";
    MH_FOREACH (const MhColumnDef, column, definition->columns) {
        if (!g_hash_table_contains(used, column))
            continue;
        mh_sql_append(check, "%s%N", joint, column->name);
        joint = ", ";
    }
    return g_steal_pointer(&check);
}

/* `later` holds the elements that are added by ALTER TABLE. */
static MhTableSteps *
split(const MhTableDef *definition, GHashTable *later)
{
    g_autoptr(MhTableSteps) self = g_new0(MhTableSteps, 1);
    self->create = g_string_new(NULL);
    self->index_clauses = g_ptr_array_new_with_free_func(mh_string_free);
    self->foreign_keys = g_string_new(NULL);
    self->drops = g_string_new(NULL);
    self->unique_check = build_unique_check(definition, later);
    g_autoptr(GString) ordinary = g_string_new(NULL);

    const char *joint = "";
    append_span(self->create, "", definition->head);
    MH_FOREACH (const MhElement, element, definition->elements) {
        gboolean is_later = g_hash_table_contains(later, element);
        if (is_later && element->name != NULL)
            mh_sql_append(self->drops, ", DROP %s %N", is_index(element) ? "INDEX" : "FOREIGN KEY", element->name);
        if (!is_later) {
            append_span(self->create, joint, element->span);
            joint = ",";
        } else if (element->kind == MH_ELEMENT_FOREIGN_KEY) {
            add_clause(self->foreign_keys, element);
        } else if (element->kind == MH_ELEMENT_FULLTEXT) {
            /* One at a time, and before the others, since the first of them rebuilds the table. */
            GString *alone = g_string_new(NULL);
            add_clause(alone, element);
            g_ptr_array_add(self->index_clauses, alone);
        } else {
            add_clause(ordinary, element);
        }
    }
    append_span(self->create, "", definition->tail);
    if (ordinary->len > 0)
        g_ptr_array_add(self->index_clauses, g_steal_pointer(&ordinary));
    return self->index_clauses->len > 0 || self->foreign_keys->len > 0 ? g_steal_pointer(&self) : NULL;
}

MhTableSteps *
mh_table_steps_new(const MhTableDef *definition, const GPtrArray *referenced)
{
    return mh_table_steps_from(definition, referenced, count_staying(definition, referenced));
}

MhTableSteps *
mh_table_steps_from(const MhTableDef *definition, const GPtrArray *referenced, guint position)
{
    if (!can_split(definition) || position < count_staying(definition, referenced))
        return NULL;
    g_autoptr(GHashTable) later = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < definition->elements->len; i++) {
        MhElement *element = definition->elements->pdata[i];
        if (element->kind == MH_ELEMENT_FOREIGN_KEY || (is_index(element) && i >= position))
            g_hash_table_add(later, element);
    }
    return split(definition, later);
}

/* Servers may rename a foreign key that they named themselves, so any one of them stands for all. */
static gboolean
has_like(const MhTableDef *table, const MhElement *wanted)
{
    if (wanted->kind == MH_ELEMENT_FOREIGN_KEY)
        return mh_table_def_has(table, MH_ELEMENT_FOREIGN_KEY);
    MH_FOREACH (const MhElement, element, table->elements)
        if (is_index(element) && g_strcmp0(element->name, wanted->name) == 0)
            return TRUE;
    return FALSE;
}

MhTableSteps *
mh_table_steps_left(const MhTableDef *definition, const MhTableDef *present)
{
    g_autoptr(GHashTable) later = g_hash_table_new(NULL, NULL);
    for (guint i = 0; can_split(definition) && i < definition->elements->len; i++) {
        MhElement *element = definition->elements->pdata[i];
        if ((element->kind == MH_ELEMENT_FOREIGN_KEY || is_index(element)) && !has_like(present, element))
            g_hash_table_add(later, element);
    }
    return split(definition, later);
}

void
mh_table_steps_free(MhTableSteps *self)
{
    g_string_free(self->create, TRUE);
    g_ptr_array_unref(self->index_clauses);
    g_string_free(self->foreign_keys, TRUE);
    g_string_free(self->drops, TRUE);
    g_clear_pointer(&self->unique_check, mh_string_free);
    g_free(self);
}
