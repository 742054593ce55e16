#include "collation_use.h"

/* These neither look at the collation of an argument, nor hand it on. */
#define COLLATION_FREE_FUNCTIONS                                                                                       \
    "ASCII BIT_LENGTH CAST CHARACTER_LENGTH CHAR_LENGTH CONVERT CRC32 FROM_BASE64 HEX INET_ATON INET6_ATON ISNULL "    \
    "JSON_LENGTH JSON_UNQUOTE JSON_VALID LENGTH MD5 OCTET_LENGTH ORD SHA SHA1 SHA2 STR_TO_DATE TO_BASE64 UNHEX "       \
    "UUID_TO_BIN VALUES"
/* These only hand it on. */
#define PASSING_FUNCTIONS                                                                                              \
    "COALESCE CONCAT CONCAT_WS IFNULL JSON_EXTRACT LEFT LPAD LTRIM MID REPEAT REPLACE REVERSE RIGHT RPAD RTRIM "       \
    "SUBSTR SUBSTRING SUBSTRING_INDEX TRIM"
/* These hand it on too, and collations know of different letters. */
#define CASE_FUNCTIONS "LCASE LOWER UCASE UPPER"
/* After these, a bracket is not that of a call. */
#define OPERAND_LEADS "( , = AND AS DEFAULT ELSE HAVING NOT ON OR RETURN SELECT THEN WHEN WHERE"

typedef struct {
    const MhTokenList *tokens;
    int first;
    int last;
    gboolean is_case_changed;   /* by a call around it, for which the collation matters */
    gboolean has_other_operand; /* such a call has another argument that is not a constant */
} Expression;

gboolean
mh_token_is_introducer(const MhTokenList *tokens, int at)
{
    const MhToken *token = mh_token_at(tokens, at);
    const MhToken *next = mh_token_at(tokens, at + 1);
    if (mh_token_is(tokens, at, "N"))
        return next->kind == MH_TOKEN_STRING && next->text == token->text + 1 && *next->text == '\'';
    gboolean is_hex = next->kind == MH_TOKEN_WORD && g_str_has_prefix(next->text, "0x");
    gboolean is_quoted_hex = mh_token_is(tokens, at + 1, "X") && mh_token_at(tokens, at + 2)->kind == MH_TOKEN_STRING;
    return token->kind == MH_TOKEN_WORD && *token->text == '_' &&
           (next->kind == MH_TOKEN_STRING || is_hex || is_quoted_hex);
}

static gboolean
is_part_of_constant(const MhTokenList *tokens, int at)
{
    const MhToken *token = mh_token_at(tokens, at);
    return token->kind == MH_TOKEN_STRING || (token->kind == MH_TOKEN_WORD && g_ascii_isdigit(*token->text)) ||
           mh_token_is_introducer(tokens, at);
}

static gboolean
are_constants(const MhTokenList *tokens, int first, int last)
{
    for (int at = first; at <= last; at++)
        if (!is_part_of_constant(tokens, at) && !mh_token_is(tokens, at, ", -"))
            return FALSE;
    return TRUE;
}

static gboolean
is_argument(const Expression *self)
{
    return mh_token_is(self->tokens, self->first - 1, "( ,") && mh_token_opener(self->tokens, self->first) >= 0 &&
           mh_token_is(self->tokens, self->last + 1, ") , AS USING");
}

/* Takes in the brackets or the call around it, if they hand its collation on. */
static gboolean
widen(Expression *self)
{
    const MhTokenList *tokens = self->tokens;
    if (!is_argument(self))
        return FALSE;
    int opener = mh_token_opener(tokens, self->first);
    int closer = mh_token_closer(tokens, opener);
    gboolean is_bracket =
        opener == self->first - 1 && closer == self->last + 1 && mh_token_is(tokens, opener - 1, OPERAND_LEADS);
    gboolean changes_case = mh_token_is(tokens, opener - 1, CASE_FUNCTIONS);
    if (!is_bracket && !changes_case && !mh_token_is(tokens, opener - 1, PASSING_FUNCTIONS))
        return FALSE;
    self->is_case_changed |= changes_case;
    self->has_other_operand |=
        !are_constants(tokens, opener + 1, self->first - 1) || !are_constants(tokens, self->last + 1, closer - 1);
    self->first = is_bracket ? opener : opener - 1;
    self->last = closer;
    return TRUE;
}

/* A column, a variable and a function's result all have a collation of their own. */
static gboolean
is_stored(const Expression *self, MhObjectKind kind)
{
    const MhTokenList *tokens = self->tokens;
    int before = self->first - 1;
    if (kind == MH_OBJECT_TABLE)
        return mh_token_is(tokens, before, "AS DEFAULT");
    if (kind == MH_OBJECT_VIEW ||
        !(mh_token_is(tokens, self->last + 1, ";") || self->last + 1 >= mh_token_count(tokens)))
        return FALSE;
    int variable = mh_token_is(tokens, before - 2, ".") ? before - 3 : before - 1;
    return mh_token_is(tokens, before, "RETURN DEFAULT") ||
           (mh_token_is(tokens, before, "=") && mh_token_is(tokens, variable - 1, "SET"));
}

static gboolean
is_only_a_value(const Expression *self, MhObjectKind kind)
{
    const MhTokenList *tokens = self->tokens;
    if (is_argument(self) && mh_token_is(tokens, mh_token_opener(tokens, self->first) - 1, COLLATION_FREE_FUNCTIONS))
        return TRUE;
    return mh_token_is(tokens, self->last + 1, "COLLATE") || is_stored(self, kind);
}

static gboolean
is_edge(const MhTokenList *tokens, int at)
{
    return mh_token_at(tokens, at)->kind != MH_TOKEN_SYMBOL ? !mh_token_is(tokens, at, "COLLATE")
                                                            : mh_token_is(tokens, at, "( ) , ;");
}

static gboolean
is_part_of_column(const MhTokenList *tokens, int at)
{
    return mh_token_at(tokens, at)->kind == MH_TOKEN_NAME || mh_token_is(tokens, at, ".");
}

/* Looks for a comparison on one side: `step` is 1 or -1. */
static MhCollationUse
find_comparison(const Expression *self, int step, MhToken *column)
{
    const MhTokenList *tokens = self->tokens;
    int next = step > 0 ? self->last + 1 : self->first - 1;
    if (!is_edge(tokens, step > 0 ? self->first - 1 : self->last + 1))
        return MH_USE_OPEN;
    if (step > 0 && mh_token_is(tokens, next, "NOT"))
        next++;
    if (step > 0 && mh_token_is(tokens, next, "IN"))
        return are_constants(tokens, next + 2, mh_token_closer(tokens, next + 1) - 1) ? MH_USE_ALONE : MH_USE_OPEN;

    int operand = next;
    while (mh_token_is(tokens, operand, "= < > ! LIKE REGEXP RLIKE"))
        operand += step;
    gboolean is_column = is_part_of_column(tokens, operand);
    int beyond = operand;
    while (is_column ? is_part_of_column(tokens, beyond) : is_part_of_constant(tokens, beyond))
        beyond += step;
    if (operand == next || beyond == operand || !is_edge(tokens, beyond) ||
        (step > 0 && mh_token_is(tokens, beyond, "(")))
        return MH_USE_OPEN;
    if (!is_column)
        return MH_USE_ALONE;
    *column = *mh_token_at(tokens, step > 0 ? beyond - 1 : operand);
    return MH_USE_COLUMN;
}

void
mh_collation_site_find_use(MhCollationSite *site, const MhTokenList *tokens, int first, int last, MhObjectKind kind)
{
    Expression expression = { .tokens = tokens, .first = first, .last = last };
    gboolean is_value = is_only_a_value(&expression, kind);
    while (!is_value && widen(&expression))
        is_value = is_only_a_value(&expression, kind);

    if (is_value && !expression.is_case_changed)
        site->use = MH_USE_NONE;
    else if (expression.has_other_operand)
        site->use = MH_USE_OPEN;
    else if (is_value)
        site->use = MH_USE_ALONE;
    else
        site->use = find_comparison(&expression, 1, &site->column);
    if (site->use == MH_USE_OPEN && !expression.has_other_operand)
        site->use = find_comparison(&expression, -1, &site->column);
}
