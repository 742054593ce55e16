#include "last_statement.h"

/* No statement ends with one of these. */
#define LEADING_WORDS                                                                                                  \
    "ADD ALTER AND AS BY CREATE DELETE DROP EXISTS FROM IF IGNORE IN INSERT INTO IS JOIN LIKE LIMIT NOT OR REPLACE "   \
    "SELECT SET TABLE TO UNION VALUES WHERE"

/* What a walk over the statement's tokens finds. */
typedef struct {
    MhLexer before_last;
    MhLexer last;       /* but for a semicolon */
    gboolean is_closed; /* every quote, comment and bracket */
    gboolean has_semicolon;
    gboolean has_line_end; /* after the last token */
} Tail;

static Tail
find_tail(const MhScriptStatement *statement)
{
    MhLexer lexer = mh_script_lexer(statement);
    Tail tail = { .before_last = lexer, .last = lexer };
    gssize depth = 0;
    for (; !mh_lexer_at_end(&lexer); mh_lexer_advance(&lexer)) {
        depth += (*lexer.token.text == '(') - (*lexer.token.text == ')');
        tail.has_semicolon = *lexer.token.text == ';';
        if (!tail.has_semicolon) {
            tail.before_last = tail.last;
            tail.last = lexer;
        }
    }
    tail.is_closed = depth <= 0 && lexer.token.kind != MH_TOKEN_BROKEN;
    tail.has_line_end = memchr(tail.last.next, '\n', (gsize)(lexer.end - tail.last.next)) != NULL;
    return tail;
}

static gboolean
is_list_of_rows(const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_INSERT && statement->is_self_contained;
}

static gboolean
is_table_creation(const MhScriptStatement *statement)
{
    return statement->verb == MH_VERB_CREATE && mh_script_subject(statement)->kind == MH_OBJECT_TABLE;
}

static MhLexer
lex_rows(const MhScriptStatement *insert)
{
    const char *rows = insert->insert.rows;
    return mh_lexer_start_in(rows, (gsize)(insert->text + insert->length - rows), insert->dialect);
}

static guint
hash_head(const MhScriptStatement *insert)
{
    g_autoptr(GBytes) head = g_bytes_new_static(insert->text, (gsize)(insert->insert.rows - insert->text));
    return g_bytes_hash(head);
}

static gboolean
has_second_row(const MhScriptStatement *insert)
{
    MhLexer lexer = lex_rows(insert);
    mh_lexer_skip(&lexer);
    return mh_lexer_sees(&lexer, ",");
}

void
mh_script_style_note(MhScriptStyle *self, const MhScriptStatement *statement)
{
    if (self->is_from_program)
        return;
    if (is_list_of_rows(statement))
        self->list_head = has_second_row(statement) ? hash_head(statement) : 0;
    if (is_table_creation(statement))
        self->has_table_options |= *find_tail(statement).last.token.text != ')';
}

/* Where the commas begin the lines, the end of a line is between two rows. */
static gboolean
has_leading_commas(const MhScriptStatement *insert)
{
    MhLexer lexer = lex_rows(insert);
    mh_lexer_skip(&lexer);
    if (!mh_lexer_sees(&lexer, ","))
        return FALSE;
    const char *before = lexer.token.text - 1;
    while (*before == ' ' || *before == '\t')
        before--;
    return *before == '\n';
}

static gboolean
rows_are_whole(const MhScriptStyle *self, const MhScriptStatement *insert, const Tail *tail)
{
    if (tail->has_line_end)
        return !has_leading_commas(insert);
    /* A single row may be the start of a list, if the INSERT before it had several, or if each row has its own line. */
    const char *rows = insert->insert.rows;
    gboolean begins_line = memchr(rows, '\n', (gsize)(lex_rows(insert).token.text - rows)) != NULL;
    return *tail->last.token.text == ')' && !has_second_row(insert) && !begins_line &&
           self->list_head != hash_head(insert);
}

static gboolean
ends_midway(const Tail *tail)
{
    const MhToken *last = &tail->last.token;
    if (last->kind == MH_TOKEN_SYMBOL)
        return *last->text != ')' && *last->text != '*';
    return mh_lexer_sees_any(&tail->last, LEADING_WORDS) && !mh_lexer_sees(&tail->before_last, ".");
}

gboolean
mh_last_statement_is_whole(const MhScriptStyle *self, const MhScriptStatement *last)
{
    const Tail tail = find_tail(last);
    const MhLexer start = mh_script_lexer(last);
    if (!tail.is_closed || ends_midway(&tail))
        return FALSE;
    /* No row and no definition depends on how these end. */
    if (last->verb == MH_VERB_SET || last->verb == MH_VERB_SELECT_INTO || last->verb == MH_VERB_COMMIT ||
        last->verb == MH_VERB_LOCK || last->verb == MH_VERB_UNLOCK)
        return TRUE;
    if (self->is_from_program)
        return FALSE;
    if (last->verb == MH_VERB_CREATE && !is_table_creation(last) && mh_lexer_has_any(start, "BEGIN"))
        return mh_lexer_sees(&tail.last, "END") || mh_lexer_sees(&tail.before_last, "END");
    /* A semicolon is left over only if DELIMITER has chosen another one. */
    if (tail.has_semicolon || last->only_reads)
        return TRUE;
    if (is_list_of_rows(last))
        return rows_are_whole(self, last, &tail);
    if (mh_lexer_sees_any(&start, "UPDATE DELETE") && !mh_lexer_has_any(start, "WHERE"))
        return FALSE;
    /* A cut seldom falls on the end of a line, and elsewhere it may have shortened a name, a number or a condition. */
    return tail.has_line_end || (is_table_creation(last) && *tail.last.token.text == ')' && !self->has_table_options);
}
