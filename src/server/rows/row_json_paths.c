#include "row_json_paths.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/quote.h"

/* A path is kept as its column's position, and then the argument of each JSON_EXTRACT(), led by this. The server
 * prints no key with a bare control character. */
#define STEP "\1"
#define LONGEST_STEP 32
#define FIRST_GUARDED_MEMBER 16

struct MhJsonPaths {
    gboolean by_position;
    GPtrArray *list;
    /* For each, NULL or a path that exists wherever it does, and that it shares with its neighbours. So one long array
     * in a table does not make the server look for each of its members in every row. */
    GPtrArray *guards;
    GHashTable *places; /* path to its place in the list, plus one */
    GString *path;
};

static void
enter_column(MhJsonWalk *self, guint column)
{
    self->column = column;
    self->depth = 0;
    gboolean is_walked = column < self->columns->len && ((const MhColumn *)self->columns->pdata[column])->json_types &&
                         self->row[column].data != NULL;
    self->token = mh_json_start(is_walked ? self->row[column] : (MhValue){ "", 0 });
}

void
mh_json_walk_start(MhJsonWalk *self, const GPtrArray *columns, const MhValue *row)
{
    self->columns = columns;
    self->row = row;
    self->levels[0].members = 0;
    enter_column(self, 0);
}

static gboolean
walk_document(MhJsonWalk *self)
{
    MhJsonToken *token = &self->token;
    while (mh_json_advance(token)) {
        if (token->kind == MH_JSON_CLOSE) {
            self->depth -= self->depth > 0;
        } else if (token->kind == MH_JSON_KEY) {
            self->levels[self->depth].key = token->text;
        } else {
            self->levels[self->depth].members++;
            if (mh_json_is_ambiguous(token))
                return TRUE;
            if ((token->kind == MH_JSON_OBJECT || token->kind == MH_JSON_ARRAY) && self->depth < MH_JSON_MOST_DEPTH) {
                self->depth++;
                self->levels[self->depth].key = (MhValue){ NULL, 0 };
                self->levels[self->depth].members = 0;
            }
        }
    }
    return FALSE;
}

gboolean
mh_json_walk_next(MhJsonWalk *self)
{
    while (!walk_document(self)) {
        guint column = self->column + 1;
        while (column < self->columns->len && !((const MhColumn *)self->columns->pdata[column])->json_types)
            column++;
        if (column >= self->columns->len)
            return FALSE;
        enter_column(self, column);
    }
    return TRUE;
}

MhJsonPaths *
mh_json_paths_new(gboolean by_position)
{
    MhJsonPaths *self = g_new(MhJsonPaths, 1);
    *self = (MhJsonPaths){ .by_position = by_position,
                           .list = g_ptr_array_new_with_free_func(g_free),
                           .guards = g_ptr_array_new_with_free_func(g_free),
                           .places = g_hash_table_new(g_str_hash, g_str_equal),
                           .path = g_string_new(NULL) };
    return self;
}

guint
mh_json_paths_count(const MhJsonPaths *self)
{
    return self->list->len;
}

/* MySQL 5.7 has no path for the empty key. */
static gboolean
goes_by_name(const MhJsonPaths *self, const MhJsonWalk *walk, guint level)
{
    return walk->levels[level].key.length > strlen("\"\"") && !self->by_position;
}

/* The path down to `depth`. If its last step is by position, `last` is that. */
static const char *
format_steps(MhJsonPaths *self, const MhJsonWalk *walk, guint depth, guint64 last)
{
    gsize size = LONGEST_STEP;
    for (guint i = 1; i <= depth; i++)
        size += walk->levels[i].key.length + LONGEST_STEP;
    char *out = mh_string_reserve(g_string_truncate(self->path, 0), size);
    out = stpcpy(mh_decimal_write(out, walk->column), STEP "$");
    for (guint i = 1; i <= depth; i++) {
        MhValue key = walk->levels[i].key;
        if (goes_by_name(self, walk, i)) {
            *out++ = '.';
            out = mh_copy_short(out, key.data, key.length);
            continue;
        }
        if (key.data != NULL)
            out = stpcpy(out, ".*" STEP "$");
        *out++ = '[';
        out = mh_decimal_write(out, i < depth ? walk->levels[i].members - 1 : last);
        *out++ = ']';
    }
    mh_string_advance(self->path, out);
    return self->path->str;
}

/* It ends at the highest position on the way, rounded down to a power of two. */
static char *
guard_of(MhJsonPaths *self, const MhJsonWalk *walk)
{
    guint depth = 0;
    guint64 highest = FIRST_GUARDED_MEMBER - 1;
    for (guint i = 1; i <= walk->depth; i++) {
        if (!goes_by_name(self, walk, i) && walk->levels[i].members - 1 > highest) {
            highest = walk->levels[i].members - 1;
            depth = i;
        }
    }
    return depth > 0 ? g_strdup(format_steps(self, walk, depth, (guint64)1 << (g_bit_storage(highest) - 1))) : NULL;
}

int
mh_json_paths_find(MhJsonPaths *self, const MhJsonWalk *walk)
{
    const char *path = format_steps(self, walk, walk->depth, walk->levels[walk->depth].members - 1);
    return GPOINTER_TO_INT(g_hash_table_lookup(self->places, path)) - 1;
}

void
mh_json_paths_add(MhJsonPaths *self, const MhJsonWalk *walk)
{
    if (mh_json_paths_find(self, walk) >= 0)
        return;
    char *path = g_strdup(self->path->str);
    g_ptr_array_add(self->list, path);
    g_ptr_array_add(self->guards, guard_of(self, walk));
    g_hash_table_insert(self->places, path, GUINT_TO_POINTER(self->list->len));
}

void
mh_json_paths_truncate(MhJsonPaths *self, guint count)
{
    for (guint i = count; i < self->list->len; i++)
        g_hash_table_remove(self->places, self->list->pdata[i]);
    g_ptr_array_set_size(self->list, (int)count);
    g_ptr_array_set_size(self->guards, (int)count);
}

static void
append_type_at(GString *out, const char *path, const GPtrArray *columns)
{
    g_auto(GStrv) steps = g_strsplit(path, STEP, -1);
    const MhColumn *column = columns->pdata[g_ascii_strtoull(steps[0], NULL, 10)];
    g_string_append(out, "JSON_TYPE(");
    for (guint k = 1; steps[k] != NULL; k++)
        g_string_append(out, "JSON_EXTRACT(");
    if (column->expression != NULL)
        g_string_append(out, column->expression);
    else
        mh_sql_append_name(out, column->name);
    for (guint k = 1; steps[k] != NULL; k++)
        mh_sql_append(out, ",%S)", steps[k]);
    g_string_append_c(out, ')');
}

char *
mh_json_paths_types_sql(const MhJsonPaths *self, const GPtrArray *columns)
{
    GString *out = g_string_new("CONCAT_WS('',''");
    for (guint first = 0, end = 0; first < self->list->len; first = end) {
        const char *guard = self->guards->pdata[first];
        while (end < self->list->len && g_strcmp0(self->guards->pdata[end], guard) == 0)
            end++;
        gboolean is_guarded = guard != NULL && end - first > 1;
        if (is_guarded) {
            g_autofree char *no_types = g_strnfill(end - first, ',');
            append_type_at(g_string_append(out, ",IF("), guard, columns);
            mh_sql_append(out, " IS NULL,%S,CONCAT_WS(''", no_types);
        }
        for (guint i = first; i < end; i++) {
            append_type_at(g_string_append_c(out, ','), self->list->pdata[i], columns);
            g_string_append(out, ",','");
        }
        if (is_guarded)
            g_string_append(out, "))");
    }
    return g_string_free(g_string_append_c(out, ')'), FALSE);
}

void
mh_json_paths_free(MhJsonPaths *self)
{
    g_hash_table_unref(self->places);
    g_ptr_array_unref(self->list);
    g_ptr_array_unref(self->guards);
    g_string_free(self->path, TRUE);
    g_free(self);
}
