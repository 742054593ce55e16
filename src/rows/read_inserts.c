/* Takes a file of INSERTs apart. None of its statements is ever run. A row does not span lines. */
#include "commented_values.h"
#include "myhaul/sql/insert_head.h"
#include "myhaul/sql/variables.h"
#include "text_fields.h"

#define LONGEST_HEAD ((gsize)1024 * 1024)

/* Leaves `next` at NULL at the end. */
static gboolean
read_line(MhTextReader *self, GError **error)
{
    gsize length = 0;
    if (!mh_window_next_line(&self->window, &self->next, &length, error))
        return FALSE;
    self->line_end = self->next != NULL ? self->next + length : NULL;
    self->consumed += self->next != NULL ? length + 1 : 0;
    return TRUE;
}

static gboolean
skip_blanks(MhTextReader *self, GError **error)
{
    for (;;) {
        while (self->next != self->line_end && g_ascii_isspace(*self->next))
            self->next++;
        if (self->next != self->line_end)
            return TRUE;
        if (!read_line(self, error))
            return FALSE;
        if (self->next == NULL)
            return TRUE;
    }
}

static MhLexer
lex_line(const MhTextReader *self)
{
    return mh_lexer_start(self->next, (gsize)(self->line_end - self->next), NULL);
}

static gboolean
fail_statement(const char *text, GError **error)
{
    return mh_fail(error, MH_ERROR_DAMAGED, "it holds a statement that is not understood: %.60s", text);
}

/* Names may hold line ends. */
static gboolean
append_line(MhTextReader *self, GString *text, GError **error)
{
    if (!read_line(self, error))
        return FALSE;
    if (self->next == NULL || text->len > LONGEST_HEAD)
        return fail_statement(text->str, error);
    g_string_append_len(g_string_append_c(text, '\n'), self->next, self->line_end - self->next);
    return TRUE;
}

static gboolean
read_first_head(MhTextReader *self, GError **error)
{
    g_string_append_len(self->head, self->next, self->line_end - self->next);
    for (;;) {
        g_auto(MhInsertHead) head = { 0 };
        gboolean is_whole = mh_insert_head_parse(&head, mh_lexer_start(self->head->str, self->head->len, NULL));
        if (!is_whole) {
            mh_insert_head_clear(&head);
            is_whole = mh_insert_head_parse(&head, mh_lexer_start(self->head->str, self->head->len, "ANSI_QUOTES"));
        }
        if (is_whole) {
            self->header.table = g_string_free(mh_token_value(&head.table), FALSE);
            self->header.columns = g_steal_pointer(&head.columns);
            self->header.duplicates = head.duplicates;
            self->next = self->line_end - (self->head->str + self->head->len - head.rows);
            g_string_truncate(self->head, (gsize)(head.rows - self->head->str));
            self->expected = MH_EXPECT_ROW;
            return TRUE;
        }
        if (!append_line(self, self->head, error))
            return FALSE;
    }
}

static gboolean
read_load_statement(MhTextReader *self, GError **error)
{
    g_autoptr(GString) text = g_string_new_len(self->next, self->line_end - self->next);
    while (!g_str_has_suffix(g_strchomp(text->str), ";"))
        if (!append_line(self, g_string_truncate(text, strlen(text->str)), error))
            return FALSE;
    self->header.load_statement = g_strndup(text->str, strlen(text->str) - 1);
    self->next = self->line_end;
    if (!skip_blanks(self, error))
        return FALSE;
    return self->next == NULL || fail_statement(self->next, error);
}

gboolean
mh_inserts_begin(MhTextReader *self, GError **error)
{
    g_autoptr(MhVariables) variables = mh_variables_new();
    for (;; self->next = self->line_end) {
        if (!skip_blanks(self, error))
            return FALSE;
        MhLexer lexer = self->next != NULL ? lex_line(self) : mh_lexer_start("", 0, NULL);
        if (self->next == NULL || (lexer.token.kind != MH_TOKEN_END && !mh_lexer_accept(&lexer, "SET")))
            break;
        if (lexer.token.kind != MH_TOKEN_END && !mh_variables_set(variables, lexer, NULL))
            return fail_statement(self->next, error);
    }
    const char *zone = mh_variables_get(variables, "time_zone");
    const char *mode = mh_variables_get(variables, "sql_mode");
    if ((zone != NULL && strcmp(zone, "+00:00") != 0) || (mode != NULL && strstr(mode, "NO_BACKSLASH_ESCAPES") != NULL))
        return mh_fail(error, MH_ERROR_DAMAGED, "its header sets a time zone or an sql_mode that mydumper does not");
    self->header.has_utc = zone != NULL;
    self->header.charset = g_strdup(mh_variables_get(variables, "character_set_client"));
    self->header.is_empty = self->next == NULL;
    if (self->next == NULL)
        return TRUE;
    MhLexer lexer = lex_line(self);
    if (mh_lexer_sees(&lexer, "LOAD DATA"))
        return read_load_statement(self, error);
    return mh_lexer_sees_any(&lexer, "INSERT REPLACE") ? read_first_head(self, error)
                                                       : fail_statement(self->next, error);
}

gboolean
mh_inserts_seek(MhTextReader *self, guint64 offset, GError **error)
{
    while (self->next != NULL && self->consumed <= offset)
        if (!read_line(self, error))
            return FALSE;
    if (self->next == NULL || self->consumed - offset > (guint64)(self->line_end - self->next) + 1)
        return mh_fail(error, MH_ERROR_DAMAGED, "it has changed since it was first read");
    self->next = self->line_end + 1 - (self->consumed - offset);
    self->expected = MH_EXPECT_SEPARATOR;
    return TRUE;
}

/* Each must be as the first, so that all rows have the same columns. */
static gboolean
pass_head(MhTextReader *self, GError **error)
{
    for (const char *head = self->head->str;; head++) {
        gsize length = strcspn(head, "\n");
        if (self->next == NULL || strncmp(self->next, head, length) != 0)
            return fail_statement(self->next != NULL ? self->next : "", error);
        self->next += length;
        head += length;
        if (*head == '\0')
            return TRUE;
        if (self->next != self->line_end)
            return fail_statement(self->next, error);
        if (!read_line(self, error))
            return FALSE;
    }
}

static const char *
scan_value(MhLiteral *field, const char *at, const char *end)
{
    if (*at != '/' || !g_str_has_prefix(at, MH_COMMENTED_VALUE_START))
        return mh_literal_scan(field, at, end);
    at = mh_literal_scan(field, at + strlen("/*"), end);
    /* Whatever the file's header names, as the expression has it. */
    field->charset = "utf8mb4";
    field->charset_length = strlen(field->charset);
    return at != NULL ? mh_skip_commented_expression(at, end) : NULL;
}

static gboolean
read_row(MhTextReader *self, GError **error)
{
    const char *at = self->next + 1;
    guint count = 0;
    for (gboolean has_more = *at != ')'; has_more; count++) {
        MhLiteral *field = mh_text_reader_field(self, count);
        at = scan_value(field, at, self->line_end);
        if (at == NULL || (*at != ',' && *at != ')'))
            return mh_text_reader_fail(self, "is cut short, or has a value that is no plain literal", error);
        if (field->has_escapes)
            field->length = mh_unescape((char *)field->text, field->text, field->length, field->quote, '\\');
        has_more = *at == ',';
        at += has_more;
    }
    self->found_count = count;
    self->next = (char *)at + 1;
    return TRUE;
}

gboolean
mh_inserts_next(MhTextReader *self, gboolean *found, GError **error)
{
    *found = FALSE;
    while (skip_blanks(self, error)) {
        if (self->next == NULL && self->expected == MH_EXPECT_STATEMENT)
            return TRUE;
        if (self->next == NULL)
            return mh_fail(error, MH_ERROR_DAMAGED, "it is cut short: its last statement has no end");
        if (self->expected == MH_EXPECT_STATEMENT) {
            if (!pass_head(self, error))
                return FALSE;
            self->expected = MH_EXPECT_ROW;
        } else if (self->expected == MH_EXPECT_ROW && *self->next == '(') {
            self->expected = MH_EXPECT_SEPARATOR;
            *found = TRUE;
            return read_row(self, error);
        } else if (self->expected == MH_EXPECT_SEPARATOR && (*self->next == ',' || *self->next == ';')) {
            self->expected = *self->next++ == ',' ? MH_EXPECT_ROW : MH_EXPECT_STATEMENT;
        } else {
            return mh_text_reader_fail(self, "is not well-formed", error);
        }
    }
    return FALSE;
}
