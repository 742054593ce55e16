#include "schema.h"

#include "myhaul/base/bytes.h"
#include "myhaul/base/foreach.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/json_text.h"

#define COMPANION_NAME "_myhaul_exact"
#define MOST_GROUP_ROWS 65536
#define MOST_GROUP_VALUES (1024 * 1024)
#define MOST_FRACTION_DIGITS 6
#define MOST_HOURS 999

static MhParquetField
integer_field(guint bits, gboolean is_unsigned)
{
    guint64 all = G_MAXUINT64 >> (64 - bits);
    return (MhParquetField){ .kind = MH_PARQUET_INTEGER,
                             .size = bits > 32 ? 8 : 4,
                             .bits = bits,
                             .most_negative = is_unsigned ? 0 : all / 2 + 1,
                             .most_positive = is_unsigned ? all : all / 2 };
}

/* Readers round or refuse a DECIMAL of more than 38 digits, so that stays text. */
static MhParquetField
decimal_field(guint precision, guint scale)
{
    if (precision == 0 || precision > 38 || scale > precision)
        return (MhParquetField){ .kind = MH_PARQUET_TEXT };
    if (precision > 18)
        return (MhParquetField){
            .kind = MH_PARQUET_WIDE_DECIMAL, .size = MH_WIDE_DECIMAL_SIZE, .precision = precision, .scale = scale
        };
    return (MhParquetField){ .kind = MH_PARQUET_DECIMAL,
                             .size = precision > 9 ? 8 : 4,
                             .precision = precision,
                             .scale = scale,
                             .most_negative = mh_power_of_ten(precision) - 1,
                             .most_positive = mh_power_of_ten(precision) - 1 };
}

static MhParquetField
number_field(const MhColumn *column)
{
    static const char *const integers[] = { "tinyint", "smallint", "mediumint", "int", "bigint", NULL };
    static const guint widths[] = { 8, 16, 32, 32, 64 };
    if (strcmp(column->type, "year") == 0)
        return (MhParquetField){ .kind = MH_PARQUET_YEAR, .size = 4, .bits = 16, .most_positive = 9999 };
    int integer = mh_name_index(integers, column->type);
    if (integer < 0)
        return decimal_field(column->precision, column->scale);
    if (column->precision > 0)
        return integer_field(widths[integer], column->is_unsigned);
    /* The dump does not say whether it has a sign, so the type must hold both ranges. */
    return widths[integer] < 64 ? integer_field(2 * widths[integer], FALSE) : decimal_field(20, 0);
}

static guint
fraction_digits(const MhObject *table, const MhColumn *column)
{
    /* The hidden columns of a history have no declaration. */
    if (g_strcmp0(column->name, table->row_start) == 0 || g_strcmp0(column->name, table->row_end) == 0)
        return MOST_FRACTION_DIGITS;
    guint64 digits = column->arguments != NULL ? g_ascii_strtoull(column->arguments, NULL, 10) : 0;
    return (guint)MIN(digits, MOST_FRACTION_DIGITS);
}

static MhParquetField
temporal_field(const MhObject *table, const MhColumn *column)
{
    if (strcmp(column->type, "date") == 0)
        return (MhParquetField){
            .kind = MH_PARQUET_DATE, .size = 4, .most_negative = MH_DAYS_BEFORE_1970, .most_positive = MH_LAST_DAY
        };
    MhParquetField field = { .size = 8, .scale = fraction_digits(table, column) };
    if (strcmp(column->type, "time") == 0) {
        field.kind = MH_PARQUET_TIME;
        field.bits = 64;
        field.most_negative = field.most_positive = (guint64)(MOST_HOURS + 1) * 3600 * G_USEC_PER_SEC - 1;
        return field;
    }
    guint64 day = (guint64)MH_SECONDS_PER_DAY * (mh_parquet_counts_millis(&field) ? 1000 : G_USEC_PER_SEC);
    field.kind = MH_PARQUET_DATETIME;
    field.is_utc = strcmp(column->type, "timestamp") == 0;
    field.most_negative = MH_DAYS_BEFORE_1970 * day;
    field.most_positive = (MH_LAST_DAY + 1) * day - 1;
    return field;
}

static MhParquetKind
text_kind(const char *charset)
{
    if (mh_charset_is_utf8(charset) || g_strcmp0(charset, "ascii") == 0)
        return MH_PARQUET_TEXT;
    return g_strcmp0(charset, "latin1") == 0 ? MH_PARQUET_LATIN1 : MH_PARQUET_BYTES;
}

static MhParquetField
field_of(const MhObject *table, const MhColumn *column)
{
    switch (column->encoding) {
    case MH_ENCODING_NUMBER:
        return number_field(column);
    case MH_ENCODING_FLOAT:
        return (MhParquetField){ .kind = MH_PARQUET_FLOAT, .size = 4 };
    case MH_ENCODING_DOUBLE:
        return (MhParquetField){ .kind = MH_PARQUET_DOUBLE, .size = 8 };
    case MH_ENCODING_ORDINAL:
        return integer_field(strcmp(column->type, "enum") == 0 ? 16 : 64, TRUE);
    case MH_ENCODING_TEMPORAL:
        return temporal_field(table, column);
    case MH_ENCODING_TEXT:
        return (MhParquetField){ .kind = text_kind(column->charset) };
    case MH_ENCODING_PARSED:
        return (MhParquetField){ .kind = mh_column_is_json(column) ? MH_PARQUET_JSON : MH_PARQUET_TEXT };
    default:
        return (MhParquetField){ .kind = MH_PARQUET_BYTES };
    }
}

static gboolean
claim_name(GHashTable *taken, const char *name)
{
    return g_hash_table_add(taken, g_utf8_casefold(name, -1));
}

/* Readers ignore case, and by other rules than the server's. Names that clash get a number, after all others have
 * been claimed. */
static void
make_names_unique(MhParquetSchema *self)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) clashing = g_ptr_array_new();
    for (guint i = 0; i < self->count; i++)
        if (!claim_name(taken, self->fields[i].name))
            g_ptr_array_add(clashing, &self->fields[i]);
    MH_FOREACH (MhParquetField, field, clashing) {
        g_autofree char *stem = g_steal_pointer(&field->name);
        guint number = (guint)(field - self->fields) + 1;
        do {
            g_free(field->name);
            field->name = g_strdup_printf("%s_%u", stem, number++);
        } while (!claim_name(taken, field->name));
    }
}

MhParquetSchema *
mh_parquet_schema_new(const MhObject *table)
{
    MhParquetSchema *self = g_new(MhParquetSchema, 1);
    self->count = table->columns->len + 1;
    self->fields = g_new(MhParquetField, self->count);
    for (guint i = 0; i < table->columns->len; i++) {
        const MhColumn *column = table->columns->pdata[i];
        self->fields[i] = field_of(table, column);
        self->fields[i].encoding = column->encoding;
        self->fields[i].name = g_utf8_make_valid(column->name, -1);
    }
    self->fields[self->count - 1] =
        (MhParquetField){ .kind = MH_PARQUET_BYTES, .encoding = MH_ENCODING_BINARY, .name = g_strdup(COMPANION_NAME) };
    make_names_unique(self);
    return self;
}

void
mh_parquet_schema_free(MhParquetSchema *self)
{
    for (guint i = 0; i < self->count; i++)
        g_free(self->fields[i].name);
    g_free(self->fields);
    g_free(self);
}

guint
mh_parquet_group_rows(const MhParquetSchema *self)
{
    guint rows = MOST_GROUP_VALUES / self->count;
    return CLAMP(rows, 1, MOST_GROUP_ROWS);
}
