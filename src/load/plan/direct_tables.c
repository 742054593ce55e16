/* The lists of what --direct can import. Whatever is not on them goes through SQL. */
#include "myhaul/base/bytes.h"
#include "myhaul/innodb/column_types.h"
#include "policy.h"
#include "steps.h"

#define MARIADB_11_8 110802

/* The series that the tests import into, each from the first release whose files have today's form. */
static const struct {
    gboolean is_mariadb;
    guint first;
} series[] = { { TRUE, 101111 }, { TRUE, MARIADB_11_8 }, { FALSE, 80033 },
               { FALSE, 80400 }, { FALSE, 90600 },       { FALSE, 90700 } };

/* A variable that the server lacks is as good as one that has this value. */
static const struct {
    const char *name;
    const char *value;
} settings[] = {
    { "innodb_page_size", G_STRINGIFY(MH_INNODB_PAGE_SIZE) },
    { "innodb_file_per_table", "ON" },
    { "innodb_encrypt_tables", "OFF" },
    { "default_table_encryption", "OFF" },
    { "innodb_compression_default", "OFF" },
    { "mysql56_temporal_format", "ON" },
};

/* These table options do not affect the pages. */
static const char harmless_options[] =
    "ENGINE AUTO_INCREMENT CHARSET COLLATE COMMENT STATS_PERSISTENT STATS_AUTO_RECALC "
    "STATS_SAMPLE_PAGES CHECKSUM PAGE_CHECKSUM PACK_KEYS MIN_ROWS MAX_ROWS "
    "AVG_ROW_LENGTH DELAY_KEY_WRITE TRANSACTIONAL";

char *
mh_direct_server_obstacle(const MhServer *server)
{
    guint version = mh_server_version_number(server);
    gboolean is_listed = FALSE;
    for (gsize i = 0; i < G_N_ELEMENTS(series); i++)
        is_listed |= series[i].is_mariadb == mh_server_is_mariadb(server) && version / 100 == series[i].first / 100 &&
                     version >= series[i].first;
    if (!is_listed)
        return g_strdup_printf("--direct is not tested with version %s", mh_server_version(server));
    if (mh_server_is_mariadb(server) && mh_server_variable(server, "innodb_log_checkpoint_now") == NULL)
        return g_strdup("the server lacks innodb_log_checkpoint_now");
    for (gsize i = 0; i < G_N_ELEMENTS(settings); i++) {
        const char *value = mh_server_variable(server, settings[i].name);
        if (value != NULL && strcmp(value, settings[i].value) != 0)
            return g_strdup_printf("%s is %s", settings[i].name, value);
    }
    return NULL;
}

static gboolean
is_harmless(const MhLexer *option, const MhToken *value)
{
    g_autoptr(GString) text = mh_token_value(value);
    return mh_lexer_sees_any(option, harmless_options) ||
           (mh_lexer_sees(option, "ENCRYPTION") && strcmp(text->str, "N") == 0) ||
           (mh_lexer_sees(option, "TABLESPACE") && strcmp(text->str, "innodb_file_per_table") == 0);
}

static char *
options_obstacle(const MhTablePlan *self)
{
    MhLexer lexer = mh_lexer_start_span(self->definition->tail);
    const char *row_format = mh_server_variable(self->plan->server, "innodb_default_row_format");
    gboolean has_known_format = g_strcmp0(row_format, "dynamic") == 0 || g_strcmp0(row_format, "compact") == 0;
    mh_lexer_accept(&lexer, ")");
    while (!mh_lexer_at_end(&lexer) && !mh_lexer_sees(&lexer, "PARTITION BY")) {
        MhLexer option = lexer;
        if (mh_lexer_accept(&lexer, "ROW_FORMAT = DYNAMIC | ROW_FORMAT = COMPACT")) {
            has_known_format = TRUE;
        } else if (!mh_lexer_accept(&lexer, "DEFAULT")) {
            mh_lexer_advance(&lexer);
            mh_lexer_accept(&lexer, "=");
            if (!is_harmless(&option, &lexer.token))
                return g_strdup_printf("it has %.*s", (int)MIN(lexer.next - option.token.text, 60), option.token.text);
            mh_lexer_advance(&lexer);
        }
    }
    return has_known_format ? NULL : g_strdup_printf("innodb_default_row_format is %s", row_format);
}

/* A generated ENUM or SET comes as a number, which is never ambiguous. */
static MhObject *
add_generated_columns(const MhTablePlan *self)
{
    if (!mh_table_def_has_generated(self->definition))
        return mh_object_ref(self->table);
    g_autoptr(GHashTable) by_position = g_hash_table_new(g_str_hash, g_str_equal);
    MH_FOREACH (const MhColumnDef, column, self->definition->columns)
        if (column->members->len > 0)
            g_hash_table_add(by_position, column->name);
    g_autoptr(MhObject) described = mh_object_new(MH_OBJECT_TABLE, self->table->database, self->table->name);
    MhObject *built = mh_object_copy(self->table);
    mh_object_unshare_columns(built);
    /* A column that is left out is an obstacle. */
    mh_table_describe(described, self->definition, by_position, NULL);
    while (described->generated->len > 0)
        g_ptr_array_add(built->columns, g_ptr_array_steal_index(described->generated, 0));
    return built;
}

static char *
column_obstacle(const MhTablePlan *self, const MhColumnDef *column)
{
    const MhLoadPlan *plan = self->plan;
    const MhColumn *dumped = mh_column_named(self->built->columns, column->name);
    if (column->generated && !column->stored)
        return NULL;
    /* The text of a document does not tell the types of its values. */
    if (column->generated && strcmp(column->type, "json") == 0)
        return g_strdup_printf("column %s is generated JSON, which only the server can store", column->name);
    if (column->generated && !mh_grants_allow(plan->grants, "CREATE TEMPORARY TABLES", self->stored->database, NULL))
        return g_strdup_printf("to compute column %s needs the CREATE TEMPORARY TABLES privilege", column->name);
    if (dumped == NULL)
        return g_strdup_printf("column %s is not in the dump", column->name);
    if (!mh_innodb_can_store(dumped, column))
        return g_strdup_printf("column %s is a %s that only the server can store", column->name, column->type);
    if (strcmp(column->type, "timestamp") == 0 &&
        (plan->catalog->origin.in_local_time || mh_server_keeps_time_zone(plan->server)))
        return g_strdup_printf("column %s was not dumped in UTC", column->name);
    /* ALTER TABLE would move it on by one. */
    if (column->auto_increment && self->definition->counter >= mh_column_highest(column))
        return g_strdup("its AUTO_INCREMENT has run out");
    if (column->auto_increment && !mh_table_survives_alter(self->definition))
        return g_strdup("to set its AUTO_INCREMENT would round a default");
    return NULL;
}

/* MariaDB 10.11 has one counter for all tables, which an import does not raise, so later rows would overwrite earlier
 * ones. MySQL raises its counter, and MariaDB 11.8 reads each table's from its last row. */
gboolean
mh_direct_may_number_rows(const MhServer *server)
{
    return !mh_server_is_mariadb(server) || mh_server_version_number(server) >= MARIADB_11_8;
}

static char *
table_obstacle(const MhTablePlan *self)
{
    const MhTableDef *definition = self->definition;
    const MhLoadPlan *plan = self->plan;
    const char *plain =
        self->target != NULL                                      ? "it exists already"
        : self->table->rows == 0 || !self->table->has_rows        ? "it gets no rows"
        : self->is_created                                        ? "its load was begun that way"
        : self->was_importing && plan->state->result.attempts > 1 ? "the connection was lost during its import"
        : g_strcmp0(definition->engine, "InnoDB") != 0            ? "it is not InnoDB"
        : definition->versioned                                   ? "it keeps a history"
        : mh_table_def_has(definition, MH_ELEMENT_OTHER)          ? "it has a period, or an index of an unknown kind"
                                                                  : NULL;
    char *obstacle = plain != NULL ? g_strdup(plain) : mh_direct_server_obstacle(plan->server);
    if (obstacle == NULL)
        obstacle = options_obstacle(self);
    for (guint i = 0; obstacle == NULL && i < definition->columns->len; i++)
        obstacle = column_obstacle(self, definition->columns->pdata[i]);
    if (obstacle == NULL && definition->partitioned)
        obstacle = mh_direct_partition_obstacle(self);
    if (obstacle == NULL && !mh_direct_may_number_rows(plan->server) &&
        !mh_table_def_has(definition, MH_ELEMENT_PRIMARY) && !mh_has_not_null_unique_key(definition, FALSE))
        return g_strdup("it has no primary key, nor a unique one of whole NOT NULL columns");
    return obstacle;
}

/* What follows "index … ", or NULL if it is no index or can be built here. */
static char *
index_obstacle(const MhTablePlan *self, const MhElement *index)
{
    if (index->kind < MH_ELEMENT_PRIMARY || index->kind > MH_ELEMENT_FULLTEXT)
        return NULL;
    if (index->kind == MH_ELEMENT_FULLTEXT || index->kind == MH_ELEMENT_SPATIAL)
        return g_strdup(index->kind == MH_ELEMENT_FULLTEXT ? "is FULLTEXT" : "is spatial");
    if (index->kind == MH_ELEMENT_UNIQUE && index->is_hash)
        return g_strdup("is hashed");
    for (guint i = 0; i < index->parts->len; i++) {
        const MhColumnDef *column =
            mh_table_def_column(self->definition, g_array_index(index->parts, MhIndexPart, i).column);
        if (column == NULL || (column->generated && !column->stored))
            return g_strdup("holds values that are not stored");
        if (!mh_innodb_can_order(column))
            return g_strdup_printf("holds a %s", column->type);
        gboolean is_text = mh_column_named(self->built->columns, column->name)->encoding == MH_ENCODING_TEXT &&
                           column->members->len == 0;
        const char *collation = is_text ? mh_collations_obstacle(self->plan->collations, column) : NULL;
        if (collation != NULL)
            return g_strdup_printf("orders a %s by %s", column->type, collation);
    }
    return NULL;
}

void
mh_direct_choose(MhTablePlan *self, const GPtrArray *referenced)
{
    if (self->is_imported)
        return;
    self->built = add_generated_columns(self);
    self->fallback_reason = table_obstacle(self);
    if (self->fallback_reason != NULL)
        return;
    /* From the first index that cannot be built here, the server builds them. */
    guint position = 0;
    g_autoptr(MhTableDef) definition = mh_table_plan_parse_stored(self);
    for (; position < definition->elements->len; position++) {
        const MhElement *element = definition->elements->pdata[position];
        g_autofree char *obstacle = index_obstacle(self, element);
        if (obstacle != NULL) {
            self->fallback_reason = g_strdup_printf("index %s %s", element->name, obstacle);
            break;
        }
    }
    /* Foreign keys always wait: MariaDB cannot alter or drop a table while a child of it has no tablespace. */
    MhTableSteps *steps = mh_table_steps_from(definition, referenced, position);
    if (steps == NULL && self->fallback_reason == NULL && mh_table_def_has(definition, MH_ELEMENT_FOREIGN_KEY))
        self->fallback_reason = g_strdup("its foreign keys cannot be added afterwards");
    if (steps == NULL && self->fallback_reason != NULL)
        return;
    self->is_direct = TRUE;
    self->fallback_steps = self->steps;
    self->steps = steps;
}

char *
mh_direct_describe(const MhTablePlan *self, const char *failure)
{
    const char *label = self->table->label;
    const char *reason = failure != NULL ? failure : self->fallback_reason;
    if (reason == NULL)
        return g_strdup_printf("%s: direct", label);
    if (self->is_direct && failure == NULL)
        return g_strdup_printf("%s: direct, but %s, so the server builds it and any that follow", label, reason);
    return g_strdup_printf("%s: through SQL, since %s", label, reason);
}
