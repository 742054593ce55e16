/* Finds where a definition names a character set. CHARSET, NCHAR and UNICODE may also be the names of columns, so each
 * counts only beside a type. */
#include "collation_use.h"
#include "myhaul/base/bytes.h"
#include "myhaul/sql/definition/head.h"

#define TEXT_TYPES "CHAR CHARACTER VARCHAR VARCHAR2 VARYING TINYTEXT TEXT MEDIUMTEXT LONGTEXT LONG ENUM SET"

static const char *const charsets[] = { "armscii8", "ascii",    "big5",  "cp1250",  "cp1251",  "cp1256",  "cp1257",
                                        "cp850",    "cp852",    "cp866", "cp932",   "dec8",    "eucjpms", "euckr",
                                        "gb18030",  "gb2312",   "gbk",   "geostd8", "greek",   "hebrew",  "hp8",
                                        "keybcs2",  "koi8r",    "koi8u", "latin1",  "latin2",  "latin5",  "latin7",
                                        "macce",    "macroman", "sjis",  "swe7",    "tis620",  "ucs2",    "ujis",
                                        "utf16",    "utf16le",  "utf32", "utf8",    "utf8mb3", "utf8mb4", NULL };

typedef struct {
    const MhObject *object;
    MhTokenList *tokens;
    GArray *sites;
    gboolean in_ddl;     /* within a CREATE or ALTER, where COLLATE need not follow at once */
    int statement_start; /* of that */
    int returns;         /* the RETURNS of a function, or -1 */
} Finder;

static MhSpan
span_of(const Finder *self, int first, int last)
{
    return (MhSpan){ mh_token_at(self->tokens, first)->text, mh_token_span(mh_token_at(self->tokens, last)).end };
}

/* The first token of the type that ends at `last`, or -1 if no type of text does. */
static int
find_type(const Finder *self, int last)
{
    const MhTokenList *tokens = self->tokens;
    int word = mh_token_is(tokens, last, ")") ? mh_token_opener(tokens, last) - 1 : last;
    /* SET alone is a verb. */
    return mh_token_is(tokens, word, TEXT_TYPES) && !mh_token_is(tokens, last, "SET") ? word : -1;
}

/* Among the tokens in the same brackets as `first`, up to one of `stops`. */
static gboolean
has_collate(const Finder *self, int first, const char *stops)
{
    const MhTokenList *tokens = self->tokens;
    for (int at = first; at < mh_token_count(tokens) && !mh_token_is(tokens, at, stops); at++) {
        if (mh_token_is(tokens, at, "COLLATE"))
            return TRUE;
        if (mh_token_is(tokens, at, "("))
            at = mh_token_closer(tokens, at);
    }
    return FALSE;
}

static void
add_expression(const Finder *self, MhCollationSite site, int first, int last)
{
    site.expression = span_of(self, first, last);
    mh_collation_site_find_use(&site, self->tokens, first, last, self->object->kind);
    g_array_append_val(self->sites, site);
}

/* For the type from token `first` to token `last`, which takes in its character set. */
static void
add_type(const Finder *self, MhCollationSite site, int first, int last)
{
    const MhTokenList *tokens = self->tokens;
    int opener = mh_token_opener(tokens, first);
    gboolean is_cast = mh_token_is(tokens, opener - 1, "CAST CONVERT COLUMN_GET");
    gboolean is_named = mh_token_is(tokens, last + 1, "COLLATE BINARY") || site.use == MH_USE_NONE ||
                        (self->in_ddl && !is_cast && has_collate(self, last + 1, ", ) ;"));
    site.type_end = span_of(self, last, last).end;
    if (is_cast && !is_named) {
        site.form = MH_SITE_CAST;
        add_expression(self, site, opener - 1, mh_token_closer(tokens, opener));
        return;
    }
    site.use = is_named ? MH_USE_NONE : MH_USE_ALONE;
    site.is_printed = self->object->kind <= MH_OBJECT_TABLE || (self->returns >= 0 && first == self->returns + 1);
    g_array_append_val(self->sites, site);
}

static MhCollationSite
site_named(const Finder *self, MhSiteForm form, int name)
{
    return (MhCollationSite){ .form = form,
                              .charset = mh_token_text(mh_token_at(self->tokens, name)),
                              .name = span_of(self, name, name),
                              .use = MH_USE_OPEN };
}

static void
look_at_charset(const Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    gboolean has_two_words = mh_token_is(tokens, at, "CHARACTER CHAR") && mh_token_is(tokens, at + 1, "SET");
    if (!has_two_words && !mh_token_is(tokens, at, "CHARSET"))
        return;
    int name = at + 1 + has_two_words;
    name += mh_token_is(tokens, name, "=");
    MhTokenKind kind = mh_token_at(tokens, name)->kind;
    if (kind == MH_TOKEN_SYMBOL || kind == MH_TOKEN_END)
        return;

    gboolean is_binary = mh_token_is(tokens, at - 1, "BINARY");
    int type = find_type(self, at - 1 - is_binary);
    if (type >= 0) {
        MhCollationSite site = site_named(self, MH_SITE_TYPE, name);
        site.use = is_binary ? MH_USE_NONE : MH_USE_OPEN;
        add_type(self, site, type, name);
    } else if (self->in_ddl && mh_token_opener(tokens, at) < 0) {
        MhCollationSite site = site_named(self, MH_SITE_TYPE, name);
        site.type_end = site.name.end;
        site.is_printed = self->object->kind <= MH_OBJECT_TABLE;
        site.use = has_collate(self, self->statement_start, "; SELECT") ? MH_USE_NONE : MH_USE_ALONE;
        g_array_append_val(self->sites, site);
    }
}

static void
look_at_national(const Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    if (!mh_token_is(tokens, at, "NATIONAL NCHAR NVARCHAR"))
        return;
    int last = at;
    while (mh_token_is(tokens, last + 1, "CHAR CHARACTER VARCHAR VARYING"))
        last++;
    /* Within a CAST, NCHAR has the same collation on all servers. */
    if (!mh_token_is(tokens, last + 1, "(") || mh_token_is(tokens, mh_token_opener(tokens, at) - 1, "CAST CONVERT"))
        return;
    /* DECLARE national VARCHAR(9) names a variable. */
    if (last > at && mh_token_is(tokens, at - 1, "DECLARE ( , IN OUT INOUT"))
        return;
    MhCollationSite site = { .charset = g_strdup("utf8mb3"),
                             .shorthand = span_of(self, at, last),
                             .longhand = mh_token_is(tokens, last, "NVARCHAR VARCHAR VARYING") ? "VARCHAR" : "CHAR",
                             .use = MH_USE_OPEN };
    add_type(self, site, at, mh_token_closer(tokens, last + 1));
}

static void
look_at_shorthand(const Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    int type = mh_token_is(tokens, at, "UNICODE ASCII") ? find_type(self, at - 1) : -1;
    if (type < 0)
        return;
    MhCollationSite site = { .charset = g_strdup(mh_token_is(tokens, at, "ASCII") ? "latin1" : "ucs2"),
                             .shorthand = span_of(self, at, at),
                             .longhand = "",
                             .use = MH_USE_OPEN };
    add_type(self, site, type, at);
}

static void
look_at_using(const Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    int function = mh_token_opener(tokens, at) - 1;
    if (!mh_token_is(tokens, at, "USING") || !mh_token_is(tokens, function, "CONVERT CHAR") ||
        !mh_token_is(tokens, at + 2, ")"))
        return;
    MhCollationSite site =
        site_named(self, mh_token_is(tokens, function, "CHAR") ? MH_SITE_CHAR : MH_SITE_CONVERSION, at + 1);
    site.using = span_of(self, at, at);
    site.type_end = site.name.end;
    add_expression(self, site, function, at + 2);
}

static void
look_at_literal(const Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    /* N'a' has the same collation on all servers. */
    if (!mh_token_is_introducer(tokens, at) || mh_token_is(tokens, at, "N"))
        return;
    const MhToken *prefix = mh_token_at(tokens, at);
    MhCollationSite site = { .form = MH_SITE_LITERAL,
                             .charset = g_strndup(prefix->text + 1, prefix->length - 1),
                             .name = mh_token_span(prefix),
                             .value = *mh_token_at(tokens, at + 1) };
    add_expression(self, site, at, at + 1 + mh_token_is(tokens, at + 1, "X"));
}

static void
follow_statements(Finder *self, int at)
{
    const MhTokenList *tokens = self->tokens;
    if (self->object->kind <= MH_OBJECT_TABLE)
        return;
    if (self->object->kind == MH_OBJECT_FUNCTION && self->returns < 0 && mh_token_is(tokens, at, "RETURNS"))
        self->returns = at;
    if (mh_token_is(tokens, at, "; SELECT"))
        self->in_ddl = FALSE;
    if (mh_token_is(tokens, at, "CREATE ALTER")) {
        self->in_ddl = TRUE;
        self->statement_start = at;
    }
}

static void
site_clear(gpointer data)
{
    g_free(((MhCollationSite *)data)->charset);
}

GArray *
mh_collation_sites_find(const MhObject *object)
{
    g_autoptr(MhTokenList) tokens = mh_token_list_new(mh_head_parse(object).rest);
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(MhCollationSite));
    g_array_set_clear_func(sites, site_clear);
    Finder finder = {
        .object = object, .tokens = tokens, .sites = sites, .in_ddl = object->kind <= MH_OBJECT_TABLE, .returns = -1
    };
    for (int at = 0; at < mh_token_count(tokens); at++) {
        if (mh_token_at(tokens, at)->kind != MH_TOKEN_WORD && !mh_token_is(tokens, at, ";"))
            continue;
        follow_statements(&finder, at);
        look_at_charset(&finder, at);
        look_at_national(&finder, at);
        look_at_shorthand(&finder, at);
        look_at_using(&finder, at);
        look_at_literal(&finder, at);
    }
    /* The others are names that only look so, as in ADD charset INT, or binary, which has one collation. */
    for (guint i = sites->len; i > 0; i--)
        if (mh_name_index(charsets, g_array_index(sites, MhCollationSite, i - 1).charset) < 0)
            g_array_remove_index(sites, i - 1);
    return sites;
}

gboolean
mh_collation_site_matters(const MhCollationSite *site, const MhObject *object)
{
    if (site->form != MH_SITE_LITERAL || site->use == MH_USE_NONE)
        return site->use != MH_USE_NONE;
    /* Any column or variable wins over a literal. */
    if (site->use == MH_USE_OPEN)
        return object->kind == MH_OBJECT_VIEW && !mh_is_ascii(site->value.text, site->value.length);
    return site->use == MH_USE_ALONE;
}
