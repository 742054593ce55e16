#include "row_form.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"
#include "myhaul/sql/table/table_def.h"

typedef struct {
    const MhServer *server;
    const MhAlphabets *alphabets;
    const MhTableDef *definition;
    const MhScriptSession *session;
    GStrv modes;
} Setting;

/* Those that this file heeds, and those that change nothing about a constant that is stored. */
static const char *const known_modes[] = {
    "ALLOW_INVALID_DATES",
    "ANSI",
    "ANSI_QUOTES",
    "ERROR_FOR_DIVISION_BY_ZERO",
    "IGNORE_SPACE",
    "NO_AUTO_CREATE_USER",
    "NO_AUTO_VALUE_ON_ZERO",
    "NO_BACKSLASH_ESCAPES",
    "NO_DIR_IN_CREATE",
    "NO_ENGINE_SUBSTITUTION",
    "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",
    "ONLY_FULL_GROUP_BY",
    "PIPES_AS_CONCAT",
    "REAL_AS_FLOAT",
    "STRICT_ALL_TABLES",
    "STRICT_TRANS_TABLES",
    "TRADITIONAL",
    NULL,
};
static const char *const wide_charsets[] = { "ucs2", "utf16", "utf16le", "utf32", "swe7", NULL };
/* It converts by a table of its own, unlike the other collations of its character set. */
#define ODD_COLLATION "latin2_czech_cs"
/* Those for which iconv is known to convert as the servers do. */
static const char *const convertible_charsets[] = { "utf8mb4", "utf8mb3", "utf8",  "latin1", "ucs2",
                                                    "utf16",   "utf16le", "utf32", NULL };

void
mh_row_form_free(MhRowForm *self)
{
    g_array_unref(self->slots);
    g_free(self);
}

static gboolean
has_mode(const Setting *setting, const char *mode)
{
    return mh_name_index((const char *const *)setting->modes, mode) >= 0;
}

static gboolean
is_in_utc(const Setting *setting)
{
    const char *zone = setting->session->time_zone;
    if (g_ascii_strcasecmp(zone, "SYSTEM") == 0)
        return g_strcmp0(mh_server_variable(setting->server, "system_time_zone"), "UTC") == 0;
    return mh_name_index((const char *const[]){ "+00:00", "+0:00", "UTC", NULL }, zone) >= 0;
}

/* The server converts a string to the connection's character set before it looks at the column. */
static gboolean
has_one_charset(const MhScriptSession *session)
{
    if (session->collation == NULL)
        return TRUE;
    g_autofree char *connection = g_strndup(session->collation, strcspn(session->collation, "_"));
    return strcmp(connection, session->charset) == 0;
}

static gboolean
check_session(const MhRowForm *self, const Setting *setting, GError **error)
{
    for (char **mode = setting->modes; *mode != NULL; mode++)
        if (mh_name_index(known_modes, *mode) < 0)
            return mh_fail(error, MH_ERROR_FAILED, "its rows come under the sql_mode %s", *mode);
    if (self->dialect.pairs != MH_PAIRS_NONE || mh_name_index(wide_charsets, self->charset) >= 0)
        return mh_fail(error, MH_ERROR_FAILED, "its rows are written in %s", self->charset);
    if (g_strcmp0(setting->session->collation, ODD_COLLATION) == 0)
        return mh_fail(error, MH_ERROR_FAILED, "its rows are written in " ODD_COLLATION);
    if (!has_one_charset(setting->session))
        return mh_fail(error, MH_ERROR_FAILED, "character_set_client and character_set_connection differ");
    return TRUE;
}

static gboolean
check_zone(const Setting *setting, GError **error)
{
    gboolean uses_zone = FALSE;
    MH_FOREACH (const MhColumnDef, column, setting->definition->columns)
        uses_zone |= strcmp(column->type, "timestamp") == 0;
    return !uses_zone || is_in_utc(setting) ||
           mh_fail(error, MH_ERROR_FAILED, "its TIMESTAMP values are in the time zone %s, and not in UTC",
                   setting->session->time_zone);
}

static gboolean
check_columns(const MhRowForm *self, const Setting *setting, GError **error)
{
    MH_FOREACH (const MhColumnDef, column, setting->definition->columns) {
        /* An INSERT computes even a virtual column, and may fail for that. */
        if (column->generated && (column->stored || column->not_null || self->is_strict))
            return mh_fail(error, MH_ERROR_FAILED, "the server must compute column %s", column->name);
        if (column->auto_increment && mh_server_variable_number(setting->server, "auto_increment_increment") != 1)
            return mh_fail(error, MH_ERROR_FAILED, "auto_increment_increment is not 1");
    }
    MH_FOREACH (const MhColumn, column, self->table->columns)
        if (mh_column_has_members(column) && column->encoding == MH_ENCODING_ORDINAL)
            return mh_fail(error, MH_ERROR_FAILED, "only the server can tell the members of column %s apart",
                           column->name);
    return check_zone(setting, error);
}

static MhSlotKind
choose_kind(const MhColumn *column)
{
    switch (column->encoding) {
    case MH_ENCODING_NUMBER:
        return g_str_has_suffix(column->type, "int") ? MH_SLOT_INTEGER : MH_SLOT_DECIMAL;
    case MH_ENCODING_FLOAT:
    case MH_ENCODING_DOUBLE:
        return MH_SLOT_FLOAT;
    case MH_ENCODING_ORDINAL:
        return MH_SLOT_BIT;
    case MH_ENCODING_TEMPORAL:
        return strcmp(column->type, "time") == 0 ? MH_SLOT_TIME : MH_SLOT_DATE;
    case MH_ENCODING_TEXT:
        return MH_SLOT_TEXT;
    case MH_ENCODING_BINARY:
        return MH_SLOT_BYTES;
    default:
        return strcmp(column->type, "json") == 0 ? MH_SLOT_JSON : MH_SLOT_ADDRESS;
    }
}

static MhRecoding
choose_recoding(const char *from, const char *to, gboolean has_alphabet)
{
    if (strcmp(from, "binary") == 0 || strcmp(from, to) == 0)
        return MH_RECODE_NOTHING;
    if (mh_charset_is_utf8(from) && mh_charset_is_utf8(to))
        return MH_RECODE_SHORT;
    if (mh_charset_is_utf8(from) && has_alphabet)
        return MH_RECODE_ALPHABET;
    gboolean is_known = mh_name_index(convertible_charsets, from) >= 0 && mh_name_index(convertible_charsets, to) >= 0;
    return is_known ? MH_RECODE_ICONV : MH_RECODE_UNKNOWN;
}

static MhSlot
describe_slot(const MhRowForm *self, const Setting *setting, const MhColumnDef *declared)
{
    int position = mh_columns_find(self->table->columns, declared->name);
    if (position < 0)
        return (MhSlot){ .kind = MH_SLOT_IGNORED };
    const MhColumn *column = self->table->columns->pdata[position];
    MhSlot slot = { .kind = choose_kind(column),
                    .column = column,
                    .position = (guint)position,
                    .refuses_zero = declared->auto_increment && !has_mode(setting, "NO_AUTO_VALUE_ON_ZERO"),
                    .refuses_empty = self->is_strict && strcmp(column->type, "enum") == 0,
                    .scale = -1 };
    if (declared->auto_increment)
        g_snprintf(slot.last_number, sizeof slot.last_number, "%" G_GUINT64_FORMAT, mh_column_highest(declared));
    if (slot.kind == MH_SLOT_FLOAT && declared->has_scale)
        slot.scale = (int)g_ascii_strtoull(strchr(declared->arguments.start, ',') + 1, NULL, 10);
    if (slot.kind == MH_SLOT_TEXT || slot.kind == MH_SLOT_JSON) {
        const char *charset = slot.kind == MH_SLOT_TEXT ? column->charset : "utf8mb4";
        gboolean is_odd = g_strcmp0(declared->collation, ODD_COLLATION) == 0;
        slot.alphabet = is_odd ? NULL : mh_alphabets_find(setting->alphabets, charset);
        slot.recoding = choose_recoding(self->charset, charset, slot.alphabet != NULL);
        /* In sjis, a backslash becomes two bytes. */
        slot.changes_ascii = is_odd || strcmp(charset, "sjis") == 0 || mh_name_index(wide_charsets, charset) >= 0;
    }
    return slot;
}

/* MhColumnDef: those for which the INSERT has values, in its order. */
static GPtrArray *
list_given_columns(const MhTableDef *definition, const MhInsertHead *head, GError **error)
{
    g_autoptr(GPtrArray) given = g_ptr_array_new();
    if (head->columns == NULL) {
        MH_FOREACH (MhColumnDef, column, definition->columns)
            if (!column->invisible)
                g_ptr_array_add(given, column);
        return g_steal_pointer(&given);
    }
    MH_FOREACH (const char, name, head->columns) {
        const MhColumnDef *column = g_utf8_validate(name, -1, NULL) ? mh_table_def_column(definition, name) : NULL;
        if (column == NULL || g_ptr_array_find(given, column, NULL)) {
            mh_fail(error, MH_ERROR_FAILED, "the columns that its INSERTs name are not those that it has");
            return NULL;
        }
        g_ptr_array_add(given, (gpointer)column);
    }
    return g_steal_pointer(&given);
}

static gboolean
add_slots(MhRowForm *self, const Setting *setting, const MhInsertHead *head, GError **error)
{
    g_autoptr(GPtrArray) given = list_given_columns(setting->definition, head, error);
    if (given == NULL)
        return FALSE;
    MH_FOREACH (const MhColumnDef, column, setting->definition->columns) {
        gboolean is_given = g_ptr_array_find(given, column, NULL);
        if (!is_given && !column->generated)
            return mh_fail(error, MH_ERROR_FAILED, "its INSERTs leave column %s to its default", column->name);
        /* MariaDB passes over such a value, and MySQL refuses it. */
        if (is_given && column->generated && !mh_server_is_mariadb(setting->server))
            return mh_fail(error, MH_ERROR_FAILED, "its INSERTs have values for the generated column %s", column->name);
    }
    MH_FOREACH (const MhColumnDef, column, given) {
        MhSlot slot = describe_slot(self, setting, column);
        g_array_append_val(self->slots, slot);
    }
    return TRUE;
}

/* With the checks on, it matters what other tables hold at that line. A REPLACE deletes, which may cascade. */
static gboolean
check_foreign_keys(const Setting *setting, const MhInsertHead *head, GError **error)
{
    gboolean may_reach_others =
        mh_table_def_has(setting->definition, MH_ELEMENT_FOREIGN_KEY) || head->duplicates == MH_DUPLICATES_REPLACE;
    return !may_reach_others || !setting->session->checks_foreign_keys ||
           mh_fail(error, MH_ERROR_FAILED, "its rows come with foreign_key_checks on");
}

MhRowForm *
mh_row_form_new(const MhServer *server, const MhAlphabets *alphabets, const MhObject *table,
                const MhScriptStatement *insert, const MhScriptSession *session, GError **error)
{
    g_autoptr(MhTableDef) definition = mh_table_def_parse(table->definition, error);
    if (definition == NULL)
        return NULL;
    g_auto(GStrv) modes = g_strsplit(session->sql_mode, ",", -1);
    const Setting setting = {
        .server = server, .alphabets = alphabets, .definition = definition, .session = session, .modes = modes
    };
    gboolean is_traditional = has_mode(&setting, "TRADITIONAL");
    g_autoptr(MhRowForm) self = g_new(MhRowForm, 1);
    *self = (MhRowForm){
        .table = table,
        .slots = g_array_new(FALSE, FALSE, sizeof(MhSlot)),
        .charset = session->charset,
        .dialect = mh_sql_dialect(session->sql_mode, session->charset),
        .is_strict =
            is_traditional || has_mode(&setting, "STRICT_ALL_TABLES") || has_mode(&setting, "STRICT_TRANS_TABLES"),
        .takes_zero_dates =
            !is_traditional && !has_mode(&setting, "NO_ZERO_DATE") && !has_mode(&setting, "NO_ZERO_IN_DATE"),
        .takes_invalid_dates = has_mode(&setting, "ALLOW_INVALID_DATES"),
    };
    if (!check_session(self, &setting, error))
        return NULL;
    if (!check_foreign_keys(&setting, &insert->insert, error))
        return NULL;
    if (!check_columns(self, &setting, error))
        return NULL;
    return add_slots(self, &setting, &insert->insert, error) ? g_steal_pointer(&self) : NULL;
}
