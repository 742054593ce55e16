/* Reads the statements of SHOW GRANTS. */
#include "myhaul/base/error.h"
#include "myhaul/sql/account/rights.h"
#include "myhaul/sql/lexer.h"

typedef struct {
    MhLexer lexer;
    GArray *found;      /* MhRight: those of one statement, which its end completes */
    GPtrArray *strings; /* that they borrow */
} Parser;

static const char *
keep(Parser *self, char *text)
{
    g_ptr_array_add(self->strings, text);
    return text;
}

/* Quoted in any way, or not at all. NULL if something else is there. */
static const char *
take_name(Parser *self)
{
    MhToken token = self->lexer.token;
    if (token.kind != MH_TOKEN_NAME && token.kind != MH_TOKEN_STRING && token.kind != MH_TOKEN_WORD)
        return NULL;
    mh_lexer_advance(&self->lexer);
    return keep(self, mh_token_text(&token));
}

/* MySQL 5.7 prints a column's name bare, whatever it holds. */
static const char *
take_column(Parser *self)
{
    MhLexer *lexer = &self->lexer;
    if (lexer->token.kind == MH_TOKEN_NAME)
        return take_name(self);
    const char *start = lexer->token.text;
    mh_lexer_seek(lexer, ", | )");
    return keep(self, g_strndup(start, (gsize)(lexer->token.text - start)));
}

static gboolean
take_accounts(Parser *self, MhRightKind kind)
{
    do {
        MhRight right = { .kind = kind, .user = take_name(self) };
        if (mh_lexer_accept(&self->lexer, "@"))
            right.host = take_name(self);
        if (right.user == NULL)
            return FALSE;
        g_array_append_val(self->found, right);
    } while (mh_lexer_accept(&self->lexer, ","));
    return TRUE;
}

static gboolean
take_privilege(Parser *self, MhRightKind kind)
{
    MhLexer *lexer = &self->lexer;
    g_autoptr(GString) words = g_string_new(NULL);
    for (; lexer->token.kind == MH_TOKEN_WORD && !mh_lexer_sees(lexer, "ON"); mh_lexer_advance(lexer))
        g_string_append_printf(words, "%s%.*s", words->len > 0 ? " " : "", (int)lexer->token.length, lexer->token.text);
    g_string_ascii_up(words);
    const char *privilege = strcmp(words->str, "ALL") == 0 ? MH_ALL_PRIVILEGES : words->str;
    MhRight right = { .kind = kind, .privilege = keep(self, g_strdup(privilege)) };
    if (!mh_lexer_accept(lexer, "(")) {
        g_array_append_val(self->found, right);
        return words->len > 0;
    }
    do {
        right.column = take_column(self);
        g_array_append_val(self->found, right);
    } while (mh_lexer_accept(lexer, ","));
    return words->len > 0 && mh_lexer_accept(lexer, ")");
}

static gboolean
take_name_or_all(Parser *self, const char **name)
{
    if (mh_lexer_accept(&self->lexer, "*"))
        return TRUE;
    *name = take_name(self);
    return *name != NULL;
}

static gboolean
take_privileges(Parser *self, MhRightKind kind)
{
    static const char *const programs[] = { "PROCEDURE", "FUNCTION", "PACKAGE BODY", "PACKAGE", "LIBRARY" };
    MhLexer *lexer = &self->lexer;
    do {
        if (!take_privilege(self, kind))
            return FALSE;
    } while (mh_lexer_accept(lexer, ","));
    if (!mh_lexer_accept(lexer, "ON"))
        return FALSE;
    MhRight scope = { 0 };
    for (gsize i = 0; i < G_N_ELEMENTS(programs) && scope.program == NULL; i++)
        if (mh_lexer_accept(lexer, programs[i]))
            scope.program = programs[i];
    if (!take_name_or_all(self, &scope.database))
        return FALSE;
    if (!mh_lexer_accept(lexer, ".") || !take_name_or_all(self, &scope.name))
        return FALSE;
    for (guint i = 0; i < self->found->len; i++) {
        MhRight *right = &g_array_index(self->found, MhRight, i);
        right->program = scope.program;
        right->database = scope.database;
        right->name = scope.name;
        gboolean needs_name = right->program != NULL || right->column != NULL;
        if (right->name != NULL ? right->database == NULL : needs_name)
            return FALSE;
    }
    return TRUE;
}

static gboolean
take_rights(Parser *self)
{
    MhLexer *lexer = &self->lexer;
    if (mh_lexer_accept(lexer, "SET DEFAULT ROLE"))
        return take_accounts(self, MH_RIGHT_DEFAULT_ROLE);
    if (mh_lexer_accept(lexer, "REVOKE"))
        return take_privileges(self, MH_RIGHT_RESTRICTION);
    if (mh_lexer_accept(lexer, "GRANT PROXY ON"))
        return take_accounts(self, MH_RIGHT_PROXY);
    if (!mh_lexer_accept(lexer, "GRANT"))
        return FALSE;
    MhLexer ahead = *lexer;
    mh_lexer_skip_to(&ahead, "ON | TO");
    return mh_lexer_sees(&ahead, "TO") ? take_accounts(self, MH_RIGHT_ROLE) : take_privileges(self, MH_RIGHT_PRIVILEGE);
}

static gboolean
parse_statement(const char *statement, MhRights *rights)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(MhRight));
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    Parser self = { .lexer = mh_lexer_start_string(statement), .found = found, .strings = strings };
    if (!take_rights(&self) || !mh_lexer_sees_any(&self.lexer, "TO FROM FOR"))
        return FALSE;
    gboolean is_grantable = mh_lexer_seek(&self.lexer, "GRANT OPTION | ADMIN OPTION");
    MhRight option = { 0 };
    for (guint i = 0; i < found->len; i++) {
        MhRight right = g_array_index(found, MhRight, i);
        if (right.kind != MH_RIGHT_PRIVILEGE || mh_privilege_is_dynamic(right.privilege))
            right.is_grantable = is_grantable;
        else if (is_grantable)
            option = (MhRight){
                .privilege = MH_GRANT_OPTION, .program = right.program, .database = right.database, .name = right.name
            };
        if (g_strcmp0(right.privilege, "USAGE") != 0)
            mh_rights_add(rights, &right);
    }
    if (option.privilege != NULL)
        mh_rights_add(rights, &option);
    return TRUE;
}

MhRights *
mh_rights_parse(char *const *statements, GError **error)
{
    g_autoptr(MhRights) rights = mh_rights_new();
    for (guint i = 0; statements != NULL && statements[i] != NULL; i++) {
        /* The statement is not quoted, since it may hold a password's hash. */
        if (!parse_statement(statements[i], rights)) {
            mh_fail(error, MH_ERROR_FAILED, "its grant number %u is of a form that myhaul does not know", i + 1);
            return NULL;
        }
    }
    return g_steal_pointer(&rights);
}
