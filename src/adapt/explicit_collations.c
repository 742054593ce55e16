/* Where a character set alone means another collation on the target than on the source, the source's is spelled out. */
#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/collation/collations.h"
#include "myhaul/sql/definition.h"
#include "myhaul/sql/definition/head.h"
#include "myhaul/sql/definition/references.h"
#include "myhaul/sql/table/table_def.h"
#include "translate_context.h"

static gboolean
is_utf8_wide(const char *defaults)
{
    g_autofree char *meant = mh_default_charset(defaults, "utf8");
    return strcmp(meant, "utf8mb3") != 0;
}

/* MariaDB's old_mode decides which of two character sets utf8 is. */
static void
resolve_utf8(const MhTranslation *self)
{
    MhObject *object = self->object;
    g_autofree char *meant = mh_default_charset(self->source_defaults, "utf8");
    g_autoptr(GArray) sites = mh_collation_sites_find(object);
    for (guint i = 0; i < sites->len; i++) {
        const MhCollationSite *site = &g_array_index(sites, MhCollationSite, i);
        if (g_ascii_strcasecmp(site->charset, "utf8") == 0)
            mh_edits_replace(self->edits, site->name, site->form == MH_SITE_LITERAL ? "_%s" : "%s", meant);
    }
    MhLexer lexer = mh_head_parse(object).rest;
    while (mh_lexer_seek_past(&lexer, "COLLATE = | COLLATE")) {
        g_autoptr(GString) name = mh_token_value(&lexer.token);
        if (g_ascii_strncasecmp(name->str, "utf8_", strlen("utf8_")) == 0 && mh_is_word(name->str, "_"))
            mh_edits_replace(self->edits, mh_token_span(&lexer.token), "%s%s", meant, name->str + strlen("utf8"));
    }
    mh_edits_commit(self->edits, object);
}

/* 1 if the table has such a column in this collation, -1 if it has one in another, and 0 if it has none. */
static int
compare_column(const MhTranslation *self, const MhObject *table, const char *name, const char *collation)
{
    g_autoptr(MhTableDef) definition = table->definition != NULL ? mh_table_def_parse(table->definition, NULL) : NULL;
    const MhColumnDef *column = definition != NULL ? mh_table_def_column(definition, name) : NULL;
    if (column == NULL)
        return definition != NULL ? 0 : -1;
    g_autofree char *implied =
        column->charset != NULL ? mh_default_collation(self->printed_defaults, column->charset) : NULL;
    return mh_collation_equal(column->collation != NULL ? column->collation : implied, collation) ? 1 : -1;
}

/* Whether the column that a site is compared with surely has this collation too, so that neither has to win. */
static gboolean
column_agrees(const MhTranslation *self, const MhCollationSite *site, const char *collation)
{
    const MhObject *object = self->object;
    g_autofree char *column = mh_token_name(&site->column, object);
    if (object->kind == MH_OBJECT_TABLE)
        return compare_column(self, object, column, collation) > 0;
    MhLexer query = mh_head_parse(object).rest;
    if (object->kind != MH_OBJECT_VIEW || mh_lexer_seek(&query, "( SELECT | JSON_TABLE"))
        return FALSE;
    g_autoptr(GArray) references = mh_references_find(object, FALSE);
    gboolean is_found = FALSE;
    for (guint i = 0; references != NULL && i < references->len; i++) {
        const MhReference *reference = &g_array_index(references, MhReference, i);
        if (reference->kind != MH_REFERENCE_TABLE)
            continue;
        g_autofree char *database = mh_token_name(&reference->database, object);
        g_autofree char *name = mh_token_name(&reference->name, object);
        g_autofree char *key = mh_object_key(MH_OBJECT_TABLE, database != NULL ? database : object->database, name);
        const MhObject *table = g_hash_table_lookup(self->tables, key);
        int agreement = table != NULL ? compare_column(self, table, column, collation) : -1;
        if (agreement < 0)
            return FALSE;
        is_found |= agreement > 0;
    }
    return is_found;
}

static void
insert(const MhTranslation *self, const char *place, const char *format, const char *word)
{
    mh_edits_replace(self->edits, (MhSpan){ place, place }, format, word);
}

static void
collate_type(const MhTranslation *self, const MhCollationSite *site, const char *collation)
{
    if (site->shorthand.start != NULL) {
        mh_edits_replace(self->edits, site->shorthand, "%s", site->longhand);
        insert(self, site->type_end, " CHARACTER SET %s", site->charset);
    }
    mh_edits_replace(self->edits, site->using, ", CHAR CHARACTER SET");
    insert(self, site->type_end,
           site->name.start != NULL && site->name.start[-1] == '=' ? " COLLATE=%s" : " COLLATE %s", collation);
}

/* In the very words in which the target prints it, so that the two can be compared. */
static void
collate_expression(const MhTranslation *self, const MhCollationSite *site, const char *collation)
{
    gboolean has_brackets = !mh_server_is_mariadb(self->target);
    insert(self, site->expression.start, "%s", has_brackets ? "(" : "");
    insert(self, site->expression.end, has_brackets ? " COLLATE %s)" : " COLLATE %s ", collation);
}

/* A bare literal has the collation of the session in which its object was created. */
static gboolean
can_go_bare(const MhObject *object, const MhCollationSite *site, const char *collation)
{
    if (site->value.kind != MH_TOKEN_STRING || object->charset == NULL || !mh_charset_is_utf8(site->charset))
        return FALSE;
    return mh_collation_equal(object->collation, collation) &&
           (mh_is_ascii(site->value.text, site->value.length) || mh_collation_equal(object->charset, site->charset));
}

static void
collate_if_allowed(const MhTranslation *self, const MhCollationSite *site, const char *wanted, const char *given)
{
    if (self->allowed) {
        collate_expression(self, site, wanted);
        mh_translation_note(self, "an expression in %s gets COLLATE %s, which wins over any other collation",
                            site->charset, wanted);
        return;
    }
    const char *setting = mh_server_variable(self->target, "character_set_collations") != NULL
                              ? ", set character_set_collations as on the source"
                              : "";
    mh_object_add_obstacle(self->object,
                           "it has an expression in %s with no COLLATE, which means %s on the source and %s on the "
                           "target. Name the collation on the source%s, or use --translate, which adds a COLLATE",
                           site->charset, wanted, given, setting);
}

static void
collate_site(const MhTranslation *self, const MhCollationSite *site)
{
    const MhObject *object = self->object;
    if (site->use == MH_USE_NONE)
        return;
    g_autofree char *wanted =
        mh_default_collation(site->is_printed ? self->printed_defaults : self->source_defaults, site->charset);
    g_autofree char *given = mh_default_collation(self->target_defaults, site->charset);
    if (strcmp(wanted, given) == 0)
        return;
    /* Of a view and a table, MariaDB keeps its own print, which leaves out a COLLATE within a CAST. */
    gboolean is_kept_as_text = object->kind != MH_OBJECT_TABLE && object->kind != MH_OBJECT_VIEW;
    gboolean is_cast = site->form == MH_SITE_CAST || site->form == MH_SITE_CONVERSION;
    if (site->form == MH_SITE_TYPE || (is_cast && is_kept_as_text && mh_server_is_mariadb(self->target)))
        collate_type(self, site, wanted);
    else if (site->form == MH_SITE_LITERAL && can_go_bare(object, site, wanted))
        mh_edits_replace(self->edits, site->name, "");
    else if (!mh_collation_site_matters(site, object))
        return;
    else if (site->use == MH_USE_ALONE || (site->use == MH_USE_COLUMN && column_agrees(self, site, wanted)))
        collate_expression(self, site, wanted);
    else
        collate_if_allowed(self, site, wanted, given);
}

void
mh_make_collations_explicit(const MhTranslation *self)
{
    if (is_utf8_wide(self->source_defaults) || is_utf8_wide(self->target_defaults))
        resolve_utf8(self);
    g_autoptr(GArray) sites = mh_collation_sites_find(self->object);
    for (guint i = 0; i < sites->len; i++)
        collate_site(self, &g_array_index(sites, MhCollationSite, i));
    if (mh_edits_count(self->edits) > 0 && self->object->kind > MH_OBJECT_TABLE)
        mh_log(self->log, MH_LOG_INFO, "%s: COLLATE was added to keep the source's default collations",
               self->object->label);
    mh_edits_commit(self->edits, self->object);
}
