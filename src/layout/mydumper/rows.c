#include "rows.h"

#include "myhaul/base/bytes.h"
#include "myhaul/rows/text_reader.h"
#include "myhaul/rows/text_writer.h"
#include "myhaul/sql/quote.h"

#define USUAL_STATEMENT_SIZE 1000000
/* What the smallest default of max_allowed_packet lets through. */
#define LARGEST_STATEMENT_SIZE 4000000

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
                            mh_is_ascii(text, strlen(text)) && strlen(text) <= MH_LONGEST_SEPARATOR);
}

gboolean
mh_mydumper_options_check(const MhMydumperOptions *options, GError **error)
{
    /* For one that is not given, these are the defaults of either format. */
    const char *quote = options->quote == NULL ? "\"" : *options->quote != '\0' ? options->quote : NULL;
    const char *line_end = options->line_end != NULL ? options->line_end : "\n";
    const char *field_end = options->field_end != NULL ? options->field_end : ",\t";
    if (options->stand_in_engine != NULL && !mh_is_word(options->stand_in_engine, "_"))
        return mh_fail(error, MH_ERROR_USAGE, "'%s' is no name of an engine", options->stand_in_engine);
    if (!can_separate(options->field_end) || !can_separate(line_end) || !can_separate(quote) ||
        (quote != NULL && quote[1] != '\0'))
        return mh_fail(error, MH_ERROR_USAGE,
                       "a separator is a few ASCII characters, and a quote is one. Neither may begin with a letter, a "
                       "digit, a space or one of \\.:+-_%%");
    return (strchr(field_end, *line_end) == NULL &&
            (quote == NULL || (strchr(field_end, *quote) == NULL && *quote != *line_end))) ||
           mh_fail(error, MH_ERROR_USAGE, "the two separators and the quote must begin with different characters");
}

MhFileRole
mh_mydumper_chunk_role(const MhCatalog *catalog)
{
    return mh_row_format(catalog->format)->dialect->is_sql ? MH_FILE_ROWS : MH_FILE_DELIMITED;
}

/* The commas lead because that is how myloader's --rows finds the rows. */
static MhTextDialect
insert_dialect(const MhCatalog *catalog, const MhTextDialect *native)
{
    const MhMydumperOptions *options = catalog->layout_data;
    guint64 size = options->statement_size > 0 ? options->statement_size : USUAL_STATEMENT_SIZE;
    return (MhTextDialect){ .null = native->null,
                            .field_end = native->field_end,
                            .row_end = ")\n",
                            .quote = native->quote,
                            .escapes = native->escapes,
                            .is_sql = TRUE,
                            .duplicates = catalog->duplicates,
                            .has_leading_commas = TRUE,
                            .statement_size = MIN(size, LARGEST_STATEMENT_SIZE) };
}

static void
add_special(MhEscapes *escapes, guint index, char special)
{
    escapes->specials[index] = special;
    if (escapes->letters[(guchar)special] == '\0')
        escapes->letters[(guchar)special] = special;
}

static MhTextDialect
delimited_dialect(const MhMydumperOptions *options, const MhTextDialect *native)
{
    MhTextDialect self = {
        .null = "\\N",
        .field_end = options->field_end != NULL ? options->field_end : native->field_end,
        .quote = *(options->quote != NULL ? options->quote : &native->quote),
        .escapes = { .prefix = '\\',
                     .specials = "\\\n\r",
                     .letters = { ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\0'] = '0' } },
        .row_end = options->line_end != NULL ? options->line_end : native->row_end,
        .has_header = options->has_header,
    };
    add_special(&self.escapes, MH_MOST_SPECIALS - 2, *self.field_end);
    add_special(&self.escapes, MH_MOST_SPECIALS - 1, *(self.quote != '\0' ? &self.quote : self.row_end));
    return self;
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
conversion_of(const MhTextDialect *dialect, const MhColumn *column)
{
    return column->encoding == MH_ENCODING_ORDINAL                            ? "CAST(@v%U AS UNSIGNED)"
           : column->encoding == MH_ENCODING_PARSED                           ? "CONVERT(@v%U USING UTF8MB4)"
           : column->encoding == MH_ENCODING_BINARY && dialect->has_hex_blobs ? "UNHEX(@v%U)"
                                                                              : NULL;
}

static void
append_fields(GString *out, const MhTextDialect *dialect, const GPtrArray *columns)
{
    gboolean converts = FALSE;
    for (guint i = 0; i < columns->len; i++)
        converts |= conversion_of(dialect, columns->pdata[i]) != NULL;
    g_autoptr(GString) assignments = g_string_new(NULL);
    g_string_append(out, columns->len > 0 ? " (" : " (@nothing");
    for (guint i = 0; i < columns->len; i++) {
        const MhColumn *column = columns->pdata[i];
        /* Given a SET clause, MariaDB renumbers an AUTO_INCREMENT of 0, unless that is assigned there too. */
        const char *conversion = converts && column->auto_increment ? "@v%U" : conversion_of(dialect, column);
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

static char *
load_statement(const MhCatalog *catalog, const MhTextDialect *dialect, const MhChunk *chunk)
{
    GString *out = g_string_new(NULL);
    mh_sql_append(out, "LOAD DATA LOCAL INFILE %S %sINTO TABLE %N CHARACTER SET binary", chunk->file,
                  catalog->duplicates == MH_DUPLICATES_REPLACE ? "REPLACE " : "", chunk->table->name);
    append_clause(out, "FIELDS TERMINATED BY", dialect->field_end);
    append_clause(out, "ENCLOSED BY", (const char[]){ dialect->quote, '\0' });
    append_clause(out, "ESCAPED BY", "\\");
    append_clause(out, "LINES STARTING BY '' TERMINATED BY", dialect->row_end);
    g_string_append(out, dialect->has_header ? " IGNORE 1 LINES" : "");
    append_fields(out, dialect, chunk->table->columns);
    return g_string_free(out, FALSE);
}

MhRowWriter *
mh_mydumper_row_writer_new(const MhStorage *storage, const MhCatalog *catalog, MhChunk *chunk, MhSink *file,
                           GError **error)
{
    MhSink *sink = mh_mydumper_encode(storage, catalog, file, error);
    if (sink == NULL)
        return NULL;
    const MhMydumperOptions *options = catalog->layout_data;
    const MhTextDialect *native = mh_row_format(catalog->format)->dialect;
    MhTextDialect dialect = native->is_sql ? insert_dialect(catalog, native) : delimited_dialect(options, native);
    dialect.has_hex_blobs = options->hex_blobs;
    g_autoptr(GString) preamble = g_string_new(NULL);
    mh_append_mydumper_rows_header(preamble, catalog, chunk->table);
    dialect.preamble = preamble->str;
    if (!dialect.is_sql)
        mh_chunk_attach_text_file(chunk)->statement = load_statement(catalog, &dialect, chunk);
    return mh_text_writer_new(chunk->table, &dialect, sink);
}
