/* An expression is compiled to operations on a stack. */
#include "expression.h"

#include "calendar.h"
#include "innodb/field.h"

#define MOST_DEPTH 32
#define QUOTED_BYTES 100

typedef enum {
    PUSH_CONSTANT,
    PUSH_COLUMN,
    PUSH_FUNCTION,
    NEGATE,
    ABSOLUTE,
    FLOOR,
    CEILING,
    /* These take two operands. */
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
} Code;

typedef struct {
    Code code;
    MhNumber constant;
    guint column;
    gboolean has_date;
    const MhCalendarFunction *function;
    guint mode;
} Operation;

struct MhExpression {
    GArray *operations;
};

typedef struct {
    MhLexer lexer;
    const MhObject *table;
    const MhTableDef *definition;
    GArray *operations;
    guint nesting;
    guint height;
    gboolean may_have_fraction[MOST_DEPTH]; /* for each value on the stack */
    GError *failure;                        /* if there is more to say than that the form is unknown */
} Compiler;

gboolean
mh_number_read(MhNumber *self, MhValue text)
{
    gboolean is_negative = text.length > 0 && *text.data == '-';
    const char *start = text.data + is_negative;
    const char *end = text.data + text.length;
    const char *point = start;
    while (point < end && *point != '.')
        point++;
    *self = (MhNumber){ .is_negative = is_negative };
    for (const char *digit = point; digit + 1 < end; digit++)
        self->has_fraction |= digit[1] != '0';
    return mh_read_unsigned((MhValue){ start, (gsize)(point - start) }, &self->size);
}

int
mh_find_routed_column(const MhObject *table, const MhColumnDef *column, GError **error)
{
    int position = mh_columns_find(table->columns, column->name);
    if (position < 0)
        mh_fail(error, MH_ERROR_FAILED, "it is partitioned by column %s, which the server computes", column->name);
    return position;
}

static gboolean
push(Compiler *self, Operation operation, gboolean may_have_fraction)
{
    if (self->height == MOST_DEPTH)
        return FALSE;
    self->may_have_fraction[self->height++] = may_have_fraction;
    g_array_append_val(self->operations, operation);
    return TRUE;
}

/* The digits of a fraction are not kept, so it may only be rounded off or divided by a whole number. */
static gboolean
apply(Compiler *self, Code code)
{
    if (code >= ADD) {
        self->height--;
        if (self->may_have_fraction[self->height] || (self->may_have_fraction[self->height - 1] && code != DIVIDE))
            return FALSE;
    }
    if (code >= FLOOR)
        self->may_have_fraction[self->height - 1] = FALSE;
    const Operation operation = { .code = code };
    g_array_append_val(self->operations, operation);
    return TRUE;
}

static const MhColumnDef *
take_column(Compiler *self, Operation *operation)
{
    g_autofree char *name = mh_lexer_take_name(&self->lexer);
    const MhColumnDef *column = mh_table_def_column(self->definition, name);
    int position = column != NULL ? mh_find_routed_column(self->table, column, &self->failure) : -1;
    operation->column = (guint)position;
    return position >= 0 ? column : NULL;
}

static gboolean
take_constant(Compiler *self, MhNumber *number)
{
    const MhToken *token = &self->lexer.token;
    if (token->kind != MH_TOKEN_WORD || !mh_number_read(number, (MhValue){ token->text, token->length }))
        return FALSE;
    mh_lexer_advance(&self->lexer);
    return TRUE;
}

static gboolean
compile_number_column(Compiler *self)
{
    Operation operation = { .code = PUSH_COLUMN };
    const MhColumnDef *column = take_column(self, &operation);
    if (column == NULL)
        return FALSE;
    const MhColumn *carried = self->table->columns->pdata[operation.column];
    MhSpan arguments = column->arguments;
    gboolean has_scale = strcmp(column->type, "decimal") == 0 && arguments.end - arguments.start > 2 &&
                         memcmp(arguments.end - 2, ",0", 2) != 0;
    return (carried->encoding == MH_ENCODING_NUMBER || strcmp(column->type, "bit") == 0) &&
           push(self, operation, has_scale);
}

/* From its column to its closing bracket. */
static gboolean
compile_calendar_function(Compiler *self, const char *name, gboolean is_extracted)
{
    Operation operation = { .code = PUSH_FUNCTION, .function = mh_calendar_function(name) };
    const MhColumnDef *column = operation.function != NULL ? take_column(self, &operation) : NULL;
    if (column == NULL)
        return FALSE;
    const MhColumn *carried = self->table->columns->pdata[operation.column];
    operation.has_date = strcmp(column->type, "time") != 0;
    if (carried->encoding != MH_ENCODING_TEMPORAL ||
        (operation.function->needs == NEEDS_TIMESTAMP) != (strcmp(column->type, "timestamp") == 0) ||
        (!operation.has_date && (is_extracted || operation.function->needs != NEEDS_CLOCK)))
        return FALSE;
    /* Without a mode, a week would depend on the session. */
    MhNumber mode = { 0 };
    if (operation.function->has_mode && (!mh_lexer_accept(&self->lexer, ",") || !take_constant(self, &mode)))
        return FALSE;
    operation.mode = (guint)(mode.size & MOST_WEEK_MODE);
    gboolean has_digits = column->arguments.start != NULL && *column->arguments.start != '0';
    return mh_lexer_accept(&self->lexer, ")") &&
           push(self, operation, operation.function->keeps_fraction && has_digits);
}

static gboolean compile_sum(Compiler *self);

/* NOLINTBEGIN(misc-no-recursion): at most MOST_DEPTH times */
static gboolean
compile_argument(Compiler *self, const char *end)
{
    if (!compile_sum(self))
        return FALSE;
    return mh_lexer_accept(&self->lexer, end);
}

static gboolean
compile_call(Compiler *self)
{
    static const struct {
        const char *words;
        Code code;
    } arithmetic[] = { { "ABS (", ABSOLUTE }, { "FLOOR (", FLOOR }, { "CEILING (", CEILING }, { "MOD (", REMAINDER } };
    MhLexer *lexer = &self->lexer;
    for (gsize i = 0; i < G_N_ELEMENTS(arithmetic); i++) {
        if (!mh_lexer_accept(lexer, arithmetic[i].words))
            continue;
        if (arithmetic[i].code >= ADD && !compile_argument(self, ","))
            return FALSE;
        return compile_argument(self, ")") && apply(self, arithmetic[i].code);
    }
    gboolean is_extracted = mh_lexer_accept(lexer, "EXTRACT (");
    g_autofree char *name = mh_lexer_take_name(lexer);
    if (name == NULL || !mh_lexer_accept(lexer, is_extracted ? "FROM" : "("))
        return FALSE;
    return compile_calendar_function(self, name, is_extracted);
}

static gboolean
compile_operand(Compiler *self)
{
    MhLexer *lexer = &self->lexer;
    MhLexer ahead = *lexer;
    mh_lexer_advance(&ahead);
    Operation constant = { .code = PUSH_CONSTANT };
    if (++self->nesting > MOST_DEPTH)
        return FALSE;
    gboolean is_known = FALSE;
    if (mh_lexer_accept(lexer, "-"))
        is_known = compile_operand(self) && apply(self, NEGATE);
    else if (mh_lexer_accept(lexer, "("))
        is_known = compile_argument(self, ")");
    else if (take_constant(self, &constant.constant))
        is_known = push(self, constant, FALSE);
    else
        is_known = mh_lexer_sees(&ahead, "(") ? compile_call(self) : compile_number_column(self);
    self->nesting--;
    return is_known;
}

static gboolean
compile_product(Compiler *self)
{
    gboolean is_known = compile_operand(self);
    while (is_known && mh_lexer_sees_any(&self->lexer, "* DIV MOD %")) {
        MhToken sign = mh_lexer_advance(&self->lexer);
        Code code = mh_token_is_any(&sign, "*") ? MULTIPLY : mh_token_is_any(&sign, "DIV") ? DIVIDE : REMAINDER;
        is_known = compile_operand(self) && apply(self, code);
    }
    return is_known;
}

static gboolean
compile_sum(Compiler *self)
{
    gboolean is_known = compile_product(self);
    while (is_known && mh_lexer_sees_any(&self->lexer, "+ -")) {
        MhToken sign = mh_lexer_advance(&self->lexer);
        is_known = compile_product(self) && apply(self, *sign.text == '+' ? ADD : SUBTRACT);
    }
    return is_known;
}
/* NOLINTEND(misc-no-recursion) */

MhExpression *
mh_expression_new(MhSpan text, const MhObject *table, const MhTableDef *definition, GError **error)
{
    g_autoptr(MhExpression) self = g_new(MhExpression, 1);
    self->operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    Compiler compiler = {
        .lexer = mh_lexer_start_span(text), .table = table, .definition = definition, .operations = self->operations
    };
    if (compile_sum(&compiler) && compiler.lexer.token.kind == MH_TOKEN_END && !compiler.may_have_fraction[0])
        return g_steal_pointer(&self);
    g_autofree char *shown = g_utf8_make_valid(text.start, MIN(text.end - text.start, QUOTED_BYTES));
    if (mh_propagate(&compiler.failure, error))
        mh_fail(error, MH_ERROR_FAILED, "it is partitioned by %s, which only the server can compute", shown);
    return NULL;
}

void
mh_expression_free(MhExpression *self)
{
    g_array_unref(self->operations);
    g_free(self);
}

static gboolean
read_operand(const Operation *operation, MhValue value, MhNumber *result)
{
    *result = (MhNumber){ .is_null = TRUE };
    if (value.data == NULL)
        return TRUE;
    if (operation->code == PUSH_COLUMN)
        return mh_number_read(result, value);
    const MhCalendarFunction *function = operation->function;
    MhMoment moment;
    if (!mh_moment_read(&moment, value, operation->has_date))
        return FALSE;
    if (function->needs == NEEDS_REAL_DAY && (moment.month == 0 || moment.day == 0))
        return TRUE;
    gint64 number = function->compute(&moment, operation->mode);
    *result = (MhNumber){ .size = (guint64)ABS(number),
                          .is_negative = number < 0 || (function->keeps_fraction && moment.is_negative),
                          .has_fraction = function->keeps_fraction && moment.microsecond != 0 };
    return TRUE;
}

static gboolean
change(Code code, MhNumber *number)
{
    if (code == NEGATE || code == ABSOLUTE) {
        number->is_negative = code == NEGATE && !number->is_negative;
        return TRUE;
    }
    guint64 step = number->has_fraction && number->is_negative == (code == FLOOR);
    number->has_fraction = FALSE;
    return g_uint64_checked_add(&number->size, number->size, step);
}

static gboolean
combine(Code code, MhNumber *left, MhNumber right)
{
    left->has_fraction = FALSE;
    left->is_null |= right.is_null || (code >= DIVIDE && right.size == 0);
    if (left->is_null)
        return TRUE;
    gboolean signs_differ = left->is_negative != (right.is_negative != (code == SUBTRACT));
    if (code == MULTIPLY || code == DIVIDE)
        left->is_negative = signs_differ;
    if (code == MULTIPLY)
        return g_uint64_checked_mul(&left->size, left->size, right.size);
    if (code >= DIVIDE) {
        left->size = code == DIVIDE ? left->size / right.size : left->size % right.size;
        return TRUE;
    }
    if (!signs_differ)
        return g_uint64_checked_add(&left->size, left->size, right.size);
    left->is_negative ^= left->size < right.size;
    left->size = MAX(left->size, right.size) - MIN(left->size, right.size);
    return TRUE;
}

gboolean
mh_expression_evaluate(const MhExpression *self, const MhValue *row, MhNumber *result)
{
    /* The top of the stack is `result` itself. */
    MhNumber below[MOST_DEPTH];
    guint count = 0;
    *result = (MhNumber){ 0 };
    for (guint i = 0; i < self->operations->len; i++) {
        const Operation *operation = &g_array_index(self->operations, Operation, i);
        gboolean is_done = TRUE;
        if (operation->code <= PUSH_FUNCTION) {
            below[count++] = *result;
            *result = operation->constant;
            is_done = operation->code == PUSH_CONSTANT || read_operand(operation, row[operation->column], result);
        } else if (operation->code < ADD) {
            is_done = change(operation->code, result);
        } else if (count > 0) {
            MhNumber right = *result;
            *result = below[--count];
            is_done = combine(operation->code, result, right);
        }
        if (!is_done)
            return FALSE;
    }
    return TRUE;
}
