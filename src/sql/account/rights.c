/* The set of rights, and the statements that give and take them. */
#include "myhaul/sql/account/rights.h"

#include "myhaul/sql/quote.h"

#define SHOWN_RIGHTS 8

struct MhRights {
    GPtrArray *list;
    GHashTable *descriptions;
    GStringChunk *strings;
};

gboolean
mh_privilege_is_dynamic(const char *privilege)
{
    return privilege != NULL && strchr(privilege, '_') != NULL && strchr(privilege, ' ') == NULL;
}

static void
append_scope(GString *out, const MhRight *right)
{
    g_string_append(out, " ON ");
    if (right->program != NULL)
        mh_sql_append(out, "%s ", right->program);
    mh_sql_append(out, right->database != NULL ? "%N." : "*.", right->database);
    mh_sql_append(out, right->name != NULL ? "%N" : "*", right->name);
}

/* What stands between GRANT and TO. */
static void
append_right(GString *out, const MhRight *right)
{
    if (right->kind >= MH_RIGHT_PROXY) {
        g_string_append(out, right->kind == MH_RIGHT_PROXY ? "PROXY ON " : "");
        mh_sql_append_account(out, right->user, right->host);
        return;
    }
    g_string_append(out, right->privilege);
    if (right->column != NULL)
        mh_sql_append(out, " (%N)", right->column);
    append_scope(out, right);
}

static const char *
option_of(const MhRight *right)
{
    if (!right->is_grantable)
        return "";
    return right->kind == MH_RIGHT_ROLE ? " WITH ADMIN OPTION" : " WITH GRANT OPTION";
}

char *
mh_right_describe(const MhRight *self)
{
    static const char *const openings[] = { "", "the partial revoke of ", "", "the role ", "the default role " };
    GString *text = g_string_new(openings[self->kind]);
    append_right(text, self);
    return g_string_free(g_string_append(text, option_of(self)), FALSE);
}

MhRights *
mh_rights_new(void)
{
    MhRights *self = g_new(MhRights, 1);
    *self = (MhRights){ .list = g_ptr_array_new_with_free_func(g_free),
                        .descriptions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                        .strings = g_string_chunk_new(256) };
    return self;
}

void
mh_rights_free(MhRights *self)
{
    g_ptr_array_unref(self->list);
    g_hash_table_unref(self->descriptions);
    g_string_chunk_free(self->strings);
    g_free(self);
}

void
mh_rights_add(MhRights *self, const MhRight *right)
{
    if (!g_hash_table_add(self->descriptions, mh_right_describe(right)))
        return;
    MhRight *copy = g_memdup2(right, sizeof *right);
    const char **texts[] = { &copy->privilege, &copy->program, &copy->database, &copy->name,
                             &copy->column,    &copy->user,    &copy->host };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        if (*texts[i] != NULL)
            *texts[i] = g_string_chunk_insert_const(self->strings, *texts[i]);
    g_ptr_array_add(self->list, copy);
}

guint
mh_rights_count(const MhRights *self)
{
    return self->list->len;
}

const MhRight *
mh_rights_at(const MhRights *self, guint index)
{
    return self->list->pdata[index];
}

gboolean
mh_rights_contain(const MhRights *self, const MhRight *right)
{
    g_autofree char *description = mh_right_describe(right);
    return g_hash_table_contains(self->descriptions, description);
}

MhRights *
mh_rights_subtract(const MhRights *self, const MhRights *other)
{
    MhRights *rest = mh_rights_new();
    for (guint i = 0; i < self->list->len; i++)
        if (!mh_rights_contain(other, self->list->pdata[i]))
            mh_rights_add(rest, self->list->pdata[i]);
    return rest;
}

char *
mh_rights_describe(const MhRights *self)
{
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < MIN(self->list->len, SHOWN_RIGHTS); i++) {
        g_autofree char *description = mh_right_describe(self->list->pdata[i]);
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : "", description);
    }
    if (self->list->len > SHOWN_RIGHTS)
        g_string_append_printf(text, " and %u more", self->list->len - SHOWN_RIGHTS);
    return g_string_free(text, FALSE);
}

/* Dynamic privileges come after the others, whose grant option would spread to them. The sort is stable. */
static int
compare_grant_order(gconstpointer a, gconstpointer b)
{
    const MhRight *left = *(MhRight *const *)a;
    const MhRight *right = *(MhRight *const *)b;
    if (left->kind != right->kind)
        return (int)left->kind - (int)right->kind;
    if ((left->column != NULL) != (right->column != NULL))
        return left->column != NULL ? 1 : -1;
    return mh_privilege_is_dynamic(left->privilege) - mh_privilege_is_dynamic(right->privilege);
}

static gboolean
shares_statement(const MhRight *first, const MhRight *next)
{
    if (compare_grant_order(&first, &next) != 0 || first->column != NULL)
        return FALSE;
    if (first->kind >= MH_RIGHT_PROXY)
        return first->kind == MH_RIGHT_DEFAULT_ROLE;
    gboolean has_all =
        strcmp(first->privilege, MH_ALL_PRIVILEGES) == 0 || strcmp(next->privilege, MH_ALL_PRIVILEGES) == 0;
    return g_strcmp0(first->program, next->program) == 0 && g_strcmp0(first->database, next->database) == 0 &&
           g_strcmp0(first->name, next->name) == 0 && first->is_grantable == next->is_grantable &&
           (!has_all || strcmp(next->privilege, MH_GRANT_OPTION) == 0);
}

/* Returns whether they include the grant option, which a GRANT names at its end. */
static gboolean
append_privileges(GString *out, MhRight *const *rights, guint count)
{
    gboolean has_option = FALSE;
    gsize start = out->len;
    for (guint i = 0; i < count; i++) {
        if (rights[i]->kind == MH_RIGHT_PRIVILEGE && strcmp(rights[i]->privilege, MH_GRANT_OPTION) == 0)
            has_option = TRUE;
        else
            mh_sql_append(out, "%s%s", out->len > start ? ", " : "", rights[i]->privilege);
    }
    g_string_append(out, out->len == start ? "USAGE" : "");
    append_scope(out, rights[0]);
    return has_option;
}

static char *
write_statement(MhRight *const *rights, guint count, const MhAccount *account, gboolean is_mariadb)
{
    const MhRight *first = rights[0];
    gboolean revokes = first->kind == MH_RIGHT_RESTRICTION;
    gboolean is_default = first->kind == MH_RIGHT_DEFAULT_ROLE;
    GString *out = g_string_new(revokes ? "REVOKE " : is_default ? "SET DEFAULT ROLE " : "GRANT ");
    gboolean has_option = FALSE;
    if (first->kind < MH_RIGHT_PROXY && first->column == NULL) {
        has_option = append_privileges(out, rights, count);
    } else {
        for (guint i = 0; i < count; i++)
            append_right(g_string_append(out, i > 0 ? ", " : ""), rights[i]);
    }
    g_string_append(out, revokes ? " FROM " : is_default && is_mariadb ? " FOR " : " TO ");
    mh_sql_append_account(out, account->user, account->host);
    return g_string_free(g_string_append(out, has_option ? " WITH GRANT OPTION" : option_of(first)), FALSE);
}

GStrv
mh_rights_grant(const MhRights *self, const MhAccount *account, gboolean is_mariadb)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, self->list, NULL, NULL);
    g_ptr_array_sort(sorted, compare_grant_order);
    MhRight *const *rights = (MhRight *const *)sorted->pdata;
    g_autoptr(GStrvBuilder) statements = g_strv_builder_new();
    for (guint first = 0, end = 0; first < sorted->len; first = end) {
        for (end = first + 1; end < sorted->len && shares_statement(rights[first], rights[end]);)
            end++;
        g_autofree char *statement = write_statement(rights + first, end - first, account, is_mariadb);
        g_strv_builder_add(statements, statement);
    }
    return g_strv_builder_end(statements);
}

char *
mh_right_revoke(const MhRight *self, const MhAccount *account)
{
    GString *out = g_string_new("REVOKE ");
    append_right(out, self);
    mh_sql_append_account(g_string_append(out, " FROM "), account->user, account->host);
    return g_string_free(out, FALSE);
}
