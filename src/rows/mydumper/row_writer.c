/* Writes rows as every myloader reads them. Text stays in the bytes of its column's character set. */
#include "myhaul/base/bytes.h"
#include "myhaul/rows/mydumper.h"
#include "myhaul/sql/quote.h"
#include "rows/commented.h"
#include "rows/escape.h"

#define USUAL_STATEMENT_SIZE 1000000
/* What the smallest default of max_allowed_packet lets through. */
#define LARGEST_STATEMENT_SIZE 4000000
#define VALUE_OVERHEAD 64

struct MhSpeller {
    const MhCatalog *catalog;
    const MhObject *table;
    const char *field_end;
    const char *line_end;
    char quote;
    MhEscapes escapes;
    gboolean started;
    gsize statement_size; /* of the INSERT that is open, or 0 */
    GString *row;
};

void
mh_append_mydumper_header(GString *out, const MhCatalog *catalog, const char *charset)
{
    mh_sql_append(out,
                  "/*!40101 SET NAMES %s*/;\n/*!40014 SET FOREIGN_KEY_CHECKS=0*/;\n/*!40101 SET SQL_MODE=%S*/;\n%s",
                  charset, MH_SQL_MODE, catalog->origin.in_local_time ? "" : "/*!40103 SET TIME_ZONE='+00:00' */;\n");
}

void
mh_append_mydumper_rows_header(GString *out, const MhCatalog *catalog, const MhObject *table)
{
    mh_append_mydumper_header(out, catalog, "binary");
    if (table->row_start != NULL)
        g_string_append(out, "/*!101100 SET system_versioning_insert_history=1*/;\n");
}

static gboolean
can_separate(const char *text)
{
    return text == NULL || (*text != '\0' && !g_ascii_isalnum(*text) && strchr("\\.:+- _%", *text) == NULL &&
                            mh_is_ascii(text, strlen(text)) && strlen(text) < VALUE_OVERHEAD / 4);
}

gboolean
mh_text_dialect_check(const MhTextDialect *spelling, GError **error)
{
    /* For one that is not given, these are the defaults of either format. */
    const char *quote = spelling->quote == NULL ? "\"" : *spelling->quote != '\0' ? spelling->quote : NULL;
    const char *line_end = spelling->line_end != NULL ? spelling->line_end : "\n";
    const char *field_end = spelling->field_end != NULL ? spelling->field_end : ",\t";
    if (spelling->stand_in_engine != NULL && !mh_is_word(spelling->stand_in_engine, "_"))
        return mh_fail(error, MH_ERROR_USAGE, "'%s' is no name of an engine", spelling->stand_in_engine);
    if (!can_separate(spelling->field_end) || !can_separate(line_end) || !can_separate(quote) ||
        (quote != NULL && quote[1] != '\0'))
        return mh_fail(error, MH_ERROR_USAGE,
                       "a separator is a few ASCII characters, and a quote is one. Neither may begin with a letter, a "
                       "digit, a space or one of \\.:+-_%%");
    return (strchr(field_end, *line_end) == NULL &&
            (quote == NULL || (strchr(field_end, *quote) == NULL && *quote != *line_end))) ||
           mh_fail(error, MH_ERROR_USAGE, "the two separators and the quote must begin with different characters");
}

static void
add_special(MhEscapes *escapes, guint index, char special)
{
    escapes->specials[index] = special;
    if (escapes->letters[(guchar)special] == '\0')
        escapes->letters[(guchar)special] = special;
}

MhSpeller *
mh_speller_new(const MhCatalog *catalog, const MhObject *table)
{
    const MhTextDialect *spelling = catalog->spelling;
    gboolean is_csv = catalog->format == MH_FORMAT_CSV;
    MhSpeller *self = g_new(MhSpeller, 1);
    *self = (MhSpeller){ catalog, table, ",", "\n", '\'', mh_escapes[MH_FORMAT_SQL], .row = g_string_new(NULL) };
    if (catalog->format == MH_FORMAT_SQL)
        return self;

    self->field_end = spelling->field_end != NULL ? spelling->field_end : is_csv ? "," : "\t";
    self->line_end = spelling->line_end != NULL ? spelling->line_end : "\n";
    self->quote = *(spelling->quote != NULL ? spelling->quote : is_csv ? "\"" : "");
    self->escapes = (MhEscapes){ '\\', "\\\n\r", { ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0' } };
    add_special(&self->escapes, MH_MOST_SPECIALS - 2, *self->field_end);
    add_special(&self->escapes, MH_MOST_SPECIALS - 1, *(self->quote != '\0' ? &self->quote : self->line_end));
    return self;
}

static gboolean
is_hex(const MhSpeller *self, const MhColumn *column)
{
    return self->catalog->spelling->hex_blobs && column->encoding == MH_ENCODING_BINARY;
}

static char *
write_text(const MhSpeller *self, char *out, MhValue value)
{
    *out = self->quote;
    out = mh_escape(out + (self->quote != '\0'), value.data, value.length, &self->escapes);
    *out = self->quote;
    return out + (self->quote != '\0');
}

static char *
write_value(const MhSpeller *self, char *out, const MhColumn *column, MhValue value)
{
    gboolean is_sql = self->catalog->format == MH_FORMAT_SQL;
    if (value.data == NULL)
        return stpcpy(out, is_sql ? "NULL" : "\\N");
    if (column->encoding == MH_ENCODING_NUMBER || column->encoding == MH_ENCODING_ORDINAL)
        return mempcpy(out, value.data, value.length);
    if (column->encoding == MH_ENCODING_FLOAT || column->encoding == MH_ENCODING_DOUBLE) {
        char *end = mh_float_write(out, mh_value_as_double(value), column->encoding);
        /* Without an exponent it would be an integer or a DECIMAL, and neither has a negative zero. */
        return is_sql && memchr(out, 'e', (gsize)(end - out)) == NULL ? stpcpy(end, "e0") : end;
    }
    if (is_hex(self, column) && value.length > 0)
        return mh_hex_write(stpcpy(out, is_sql ? "0x" : ""), value.data, value.length);
    if (is_sql && column->encoding == MH_ENCODING_PARSED)
        return stpcpy(write_text(self, stpcpy(out, "CONVERT("), value), " USING UTF8MB4)");
    return write_text(self, out, value);
}

static void
append_values(const MhSpeller *self, GString *out, const MhValue *row)
{
    const GPtrArray *columns = self->table->columns;
    gboolean is_sql = self->catalog->format == MH_FORMAT_SQL;
    for (guint i = 0; i < columns->len; i++) {
        const MhColumn *column = columns->pdata[i];
        char *end = mh_string_reserve(out, 2 * row[i].length + VALUE_OVERHEAD);
        end = i > 0 ? stpcpy(end, self->field_end) : end;
        if (is_sql && mh_column_may_need_expression(column)) {
            mh_string_advance(out, end);
            if (mh_append_commented_value(out, column, row[i]))
                continue;
            end = mh_string_reserve(out, 2 * row[i].length + VALUE_OVERHEAD);
        }
        mh_string_advance(out, write_value(self, end, column, row[i]));
    }
}

static void
append_column_names(const MhSpeller *self, GString *out)
{
    for (guint i = 0; i < self->table->columns->len; i++) {
        const char *name = ((const MhColumn *)self->table->columns->pdata[i])->name;
        g_string_append(out, i > 0 ? self->field_end : "");
        char *end = mh_string_reserve(out, 2 * strlen(name) + VALUE_OVERHEAD);
        mh_string_advance(out, write_text(self, end, (MhValue){ name, strlen(name) }));
    }
    g_string_append(out, self->line_end);
}

/* A row to a line, with the comma in front, which is how myloader's --rows finds them. */
static void
append_insert_row(MhSpeller *self, const MhValue *row, GString *out)
{
    static const char *const verbs[] = { "INSERT", "INSERT IGNORE", "REPLACE" };
    const MhTextDialect *spelling = self->catalog->spelling;
    append_values(self, g_string_assign(self->row, ",("), row);
    g_string_append(self->row, ")\n");
    guint64 limit = spelling->statement_size > 0 ? spelling->statement_size : USUAL_STATEMENT_SIZE;
    if (self->statement_size + self->row->len >= MIN(limit, LARGEST_STATEMENT_SIZE))
        mh_speller_finish(self, out);

    gsize start = out->len;
    gsize comma = self->statement_size == 0;
    if (self->statement_size == 0) {
        mh_sql_append(out, "%s INTO %N (", verbs[spelling->duplicates], self->table->name);
        mh_sql_append_columns(out, self->table->columns);
        g_string_append(out, ") VALUES");
    }
    g_string_append_len(out, self->row->str + comma, (gssize)(self->row->len - comma));
    self->statement_size += out->len - start;
}

void
mh_speller_add(MhSpeller *self, const MhValue *row, GString *out)
{
    gboolean is_sql = self->catalog->format == MH_FORMAT_SQL;
    if (!self->started && is_sql)
        mh_append_mydumper_rows_header(out, self->catalog, self->table);
    else if (!self->started && self->catalog->spelling->has_header)
        append_column_names(self, out);
    self->started = TRUE;
    if (is_sql) {
        append_insert_row(self, row, out);
    } else {
        append_values(self, out, row);
        g_string_append(out, self->line_end);
    }
}

void
mh_speller_finish(MhSpeller *self, GString *out)
{
    if (self->statement_size > 0)
        g_string_append(out, ";\n");
    self->statement_size = 0;
}

/* On one line, since myloader ends a statement at a line that ends with a semicolon. */
static void
append_clause(GString *out, const char *words, const char *text)
{
    static const char specials[] = "\t\n\r\\'";
    g_string_append_printf(out, " %s '", words);
    for (; *text != '\0'; text++) {
        const char *special = strchr(specials, *text);
        if (special != NULL)
            g_string_append_c(out, '\\');
        g_string_append_c(out, special != NULL ? "tnr\\'"[special - specials] : *text);
    }
    g_string_append_c(out, '\'');
}

/* The expression that takes a field from a variable, or NULL. */
static const char *
conversion_of(const MhSpeller *self, const MhColumn *column)
{
    return column->encoding == MH_ENCODING_ORDINAL  ? "CAST(@v%U AS UNSIGNED)"
           : column->encoding == MH_ENCODING_PARSED ? "CONVERT(@v%U USING UTF8MB4)"
           : is_hex(self, column)                   ? "UNHEX(@v%U)"
                                                    : NULL;
}

static void
append_fields(const MhSpeller *self, GString *out)
{
    const GPtrArray *columns = self->table->columns;
    gboolean converts = FALSE;
    for (guint i = 0; i < columns->len; i++)
        converts |= conversion_of(self, columns->pdata[i]) != NULL;
    g_autoptr(GString) assignments = g_string_new(NULL);
    g_string_append(out, columns->len > 0 ? " (" : " (@nothing");
    for (guint i = 0; i < columns->len; i++) {
        const MhColumn *column = columns->pdata[i];
        /* Given a SET clause, MariaDB renumbers an AUTO_INCREMENT of 0, unless that is assigned there too. */
        const char *conversion = converts && column->auto_increment ? "@v%U" : conversion_of(self, column);
        g_string_append(out, i > 0 ? "," : "");
        if (conversion == NULL) {
            mh_sql_append_name(out, column->name);
            continue;
        }
        mh_sql_append(out, "@v%U", (guint64)i);
        mh_sql_append(assignments, "%s%N=", assignments->len > 0 ? "," : " SET ", column->name);
        mh_sql_append(assignments, conversion, (guint64)i);
    }
    g_string_append(g_string_append_c(out, ')'), assignments->str);
}

char *
mh_speller_statement(const MhSpeller *self, const char *file)
{
    if (self->catalog->format == MH_FORMAT_SQL)
        return NULL;
    const MhTextDialect *spelling = self->catalog->spelling;
    GString *out = g_string_new(NULL);
    mh_sql_append(out, "LOAD DATA LOCAL INFILE %S %sINTO TABLE %N CHARACTER SET binary", file,
                  spelling->duplicates == MH_DUPLICATES_REPLACE ? "REPLACE " : "", self->table->name);
    append_clause(out, "FIELDS TERMINATED BY", self->field_end);
    append_clause(out, "ENCLOSED BY", (const char[]){ self->quote, '\0' });
    append_clause(out, "ESCAPED BY", "\\");
    append_clause(out, "LINES STARTING BY '' TERMINATED BY", self->line_end);
    g_string_append(out, spelling->has_header ? " IGNORE 1 LINES" : "");
    append_fields(self, out);
    return g_string_free(out, FALSE);
}

void
mh_speller_free(MhSpeller *self)
{
    g_string_free(self->row, TRUE);
    g_free(self);
}
