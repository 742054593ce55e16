/* myloader ends a statement at each line that ends with a semicolon, and knows no DELIMITER. */
#include "myhaul/sql/edits.h"
#include "myhaul/sql/quote.h"
#include "writer.h"

#define SAVE_CHARSETS                                                                                                  \
    "SET @PREV_CHARACTER_SET_CLIENT=@@CHARACTER_SET_CLIENT;\n"                                                         \
    "SET @PREV_CHARACTER_SET_RESULTS=@@CHARACTER_SET_RESULTS;\n"                                                       \
    "SET @PREV_COLLATION_CONNECTION=@@COLLATION_CONNECTION;\n"
#define RESTORE_CHARSETS                                                                                               \
    "SET character_set_client = @PREV_CHARACTER_SET_CLIENT;\n"                                                         \
    "SET character_set_results = @PREV_CHARACTER_SET_RESULTS;\n"                                                       \
    "SET collation_connection = @PREV_COLLATION_CONNECTION;\n"

static gboolean
holds(const MhToken *token, const char *text)
{
    return memmem(token->text, token->length, text, strlen(text)) != NULL;
}

/* A space after the semicolon would change a string, and an escaped line end does not. */
static gboolean
append_statement(GString *out, const MhObject *object, MhLog *log, GError **error)
{
    const GString *text = object->definition;
    g_autoptr(MhEdits) edits = mh_edits_new();
    for (MhLexer lexer = mh_lexer_start_definition(object); !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        const MhToken *token = &lexer.token;
        if (token->kind == MH_TOKEN_NAME && holds(token, ";\n"))
            return mh_fail(error, MH_ERROR_FAILED,
                           "%s has a name with a semicolon and a line end, which mydumper's layout cannot hold",
                           object->label);
        if (token->kind == MH_TOKEN_STRING && !token->has_escapes && holds(token, ";\n"))
            mh_log(log, MH_LOG_WARNING,
                   "%s has a string with a semicolon at a line's end, where the original myloader will add a space",
                   object->label);
        gboolean needs_escapes = token->has_escapes && (holds(token, ";\n") || holds(token, "; \n"));
        const char *end = token->text + token->length;
        for (const char *c = token->text; needs_escapes && c < end;
             c = *c == '\\' ? c + 2 : mh_sql_skip_character(&lexer.dialect, c, end))
            if (*c == '\n')
                mh_edits_replace(edits, (MhSpan){ c, c + 1 }, "\\n");
    }
    g_autoptr(GString) statement = mh_edits_apply(edits, text);
    for (gsize i = 0; i < statement->len; i++) {
        g_string_append_c(out, statement->str[i]);
        if (statement->str[i] == ';' && statement->str[i + 1] == '\n')
            g_string_append_c(out, ' ');
    }
    g_string_append(out, ";\n");
    return TRUE;
}

static gboolean
append_program(GString *out, const MhObject *object, MhLog *log, GError **error)
{
    g_autofree char *kind = g_ascii_strup(mh_object_kind_names[object->kind], -1);
    if (object->kind == MH_OBJECT_VIEW)
        mh_sql_append(out, "DROP TABLE IF EXISTS %N;\n", object->name);
    if (object->sql_mode != NULL)
        mh_sql_append(out, "SET @PREV_SQL_MODE=@@SQL_MODE;\nSET sql_mode = %S;\n", object->sql_mode);
    if (object->time_zone != NULL)
        mh_sql_append(out, "SET @PREV_TIME_ZONE=@@TIME_ZONE;\nSET time_zone = %S;\n", object->time_zone);
    mh_sql_append(out,
                  "DROP %s IF EXISTS %N;\n" SAVE_CHARSETS "SET character_set_client = %s;\n"
                  "SET character_set_results = %s;\nSET collation_connection = %s;\n",
                  kind, object->name, object->charset, object->charset, object->collation);
    if (!append_statement(out, object, log, error))
        return FALSE;
    mh_sql_append(out, "%s%s" RESTORE_CHARSETS, object->sql_mode != NULL ? "SET sql_mode = @PREV_SQL_MODE;\n" : "",
                  object->time_zone != NULL ? "SET time_zone = @PREV_TIME_ZONE;\n" : "");
    return TRUE;
}

gboolean
mh_append_mydumper_definition(GString *out, const MhObject *object, MhLog *log, GError **error)
{
    if (object->kind > MH_OBJECT_TABLE)
        return append_program(out, object, log, error);
    if (object->kind != MH_OBJECT_SEQUENCE)
        return append_statement(out, object, log, error);
    mh_sql_append(out, "DROP TABLE IF EXISTS %N;\n", object->name);
    if (!append_statement(out, object, log, error))
        return FALSE;
    mh_sql_append(out, "DO SETVAL(%N, %s, 0, %s);\n", object->name, object->next_value, object->cycles);
    return TRUE;
}

void
mh_append_stand_in(GString *out, const MhObject *view, const char *engine)
{
    mh_sql_append(out, "CREATE TABLE IF NOT EXISTS %N(\n", view->name);
    for (guint i = 0; i < view->columns->len; i++)
        mh_sql_append(out, "%s%N int", i > 0 ? ",\n" : "", ((const MhColumn *)view->columns->pdata[i])->name);
    mh_sql_append(out, "%s\n) ENGINE=%s;\n", view->columns->len == 0 ? "`unknown` int" : "",
                  engine != NULL ? engine : "MEMORY");
}
