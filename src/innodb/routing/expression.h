/* Computes a partitioning expression from a row of the dump. Any thread may evaluate. */
#pragma once

#include <stdbool.h>

#include "myhaul/base/error.h"
#include "myhaul/sql/table/table_def.h"

/* It holds all that a BIGINT can, signed or not. */
typedef struct {
    guint64 size; /* without the sign and the fraction */
    bool is_negative;
    bool has_fraction;
    bool is_null;
} MhNumber;

gboolean mh_number_read(MhNumber *self, MhValue text);

/* The place of a partitioning column in the dump's rows, or -1. */
int mh_find_routed_column(const MhObject *table, const MhColumnDef *column, GError **error);

typedef struct MhExpression MhExpression;

MhExpression *mh_expression_new(MhSpan text, const MhObject *table, const MhTableDef *definition, GError **error);
/* Fails on a value that cannot be read, and on an overflow. */
gboolean mh_expression_evaluate(const MhExpression *self, const MhValue *row, MhNumber *result);
void mh_expression_free(MhExpression *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MhExpression, mh_expression_free)
