/* The server hashes each value as it lies in its own row buffer, and by the rules of a collation even if it is no text.
 * Tables on disk depend on these rules, so they do not change between versions. */
#include "key_hash.h"

#include "myhaul/base/bytes.h"
#include "myhaul/sql/charset.h"

#define LATIN1_SWEDISH_CI 8
#define FNV_OFFSET G_GUINT64_CONSTANT(14695981039346656037)
#define FNV_PRIME G_GUINT64_CONSTANT(1099511628211)

#define INTEGERS "tinyint smallint mediumint int bigint year"
#define FRACTIONS "decimal float double"

/* How the row buffer differs from what InnoDB stores. */
typedef enum {
    AS_STORED,
    AS_LITTLE_ENDIAN,
    AS_EIGHT_BYTES,
    AS_REVERSED_GROUPS,
    AS_PADDED_TO_SIZE,
    AS_TRIMMED,
} Form;

/* What is mixed into the hash. */
typedef enum {
    MIX_BYTES,
    MIX_LATIN1,
    MIX_BYTE_WEIGHTS,
    MIX_WEIGHTS_LOW_FIRST,
    MIX_WEIGHTS_HIGH_FIRST,
    MIX_FNV,
} Mixing;

typedef struct {
    const MhRoutedColumn *column;
    Form form;
    Mixing mixing;
    gboolean trims_weights; /* of whatever weighs as a space does */
    guint32 space;
} Part;

struct MhKeyHash {
    Part *parts;
    guint count;
    guint8 latin1[256];
};

typedef struct {
    guint64 sum;
    guint64 step;
} Hash;

gboolean
mh_key_hash_takes(const MhRoutedColumn *column)
{
    return mh_routed_column_is(column, INTEGERS " " FRACTIONS " bit date datetime timestamp time enum set char varchar "
                                                "binary varbinary uuid inet4 inet6");
}

static void
describe_value(Part *part, gboolean is_old, gboolean is_mariadb)
{
    const MhRoutedColumn *column = part->column;
    part->form = mh_routed_column_is(column, INTEGERS " date enum set") ? AS_LITTLE_ENDIAN
                 : mh_routed_column_is(column, "bit")                   ? AS_EIGHT_BYTES
                 : mh_routed_column_is(column, "uuid")                  ? AS_REVERSED_GROUPS
                                                                        : AS_STORED;
    const char *as_latin1 = is_old ? "enum set" : is_mariadb ? INTEGERS " " FRACTIONS : INTEGERS " " FRACTIONS " date";
    part->mixing = mh_routed_column_is(column, as_latin1) ? MIX_LATIN1 : MIX_BYTES;
}

static gboolean
describe_text(Part *part, gboolean is_mariadb, GError **error)
{
    const MhRoutedColumn *column = part->column;
    const MhCollationRules *rules = mh_weights_rules(column->weights);
    part->mixing = g_str_has_suffix(rules->name, "_bin")                  ? MIX_BYTES
                   : !mh_charset_is_utf8(rules->charset)                  ? MIX_BYTE_WEIGHTS
                   : strstr(rules->name, "_general") != NULL              ? MIX_WEIGHTS_LOW_FIRST
                   : !is_mariadb && strstr(rules->name, "_0900_") != NULL ? MIX_FNV
                                                                          : MIX_WEIGHTS_HIGH_FIRST;
    gboolean pads = rules->pads || (!is_mariadb && part->mixing == MIX_BYTES);
    part->form = pads ? AS_TRIMMED : column->field->is_padded ? AS_PADDED_TO_SIZE : AS_STORED;
    /* MariaDB hashes a collation of several levels as if it padded. */
    part->trims_weights = is_mariadb && (pads || rules->levels > 1) && part->mixing != MIX_WEIGHTS_LOW_FIRST;
    g_autoptr(GArray) space = g_array_new(FALSE, FALSE, sizeof(guint32));
    if (!mh_weights_list(column->weights, (MhValue){ " ", 1 }, 0, space, error))
        return FALSE;
    part->space = space->len > 0 ? g_array_index(space, guint32, 0) : 0;
    return TRUE;
}

static gboolean
read_latin1(MhKeyHash *self, const MhBuildPlan *plan, GError **error)
{
    guint8 bytes[sizeof self->latin1];
    for (gsize i = 0; i < sizeof bytes; i++)
        bytes[i] = (guint8)i;
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(guint32));
    MhWeights *latin1 = plan->find_weights(plan->data, LATIN1_SWEDISH_CI, error);
    if (latin1 == NULL || !mh_weights_list(latin1, (MhValue){ (const char *)bytes, sizeof bytes }, 0, weights, error))
        return FALSE;
    for (gsize i = 0; i < MIN(weights->len, sizeof bytes); i++)
        self->latin1[i] = (guint8)g_array_index(weights, guint32, i);
    return TRUE;
}

MhKeyHash *
mh_key_hash_new(const MhRoutedColumn *columns, guint count, gboolean is_old, gboolean is_mariadb,
                const MhBuildPlan *plan, GError **error)
{
    g_autoptr(MhKeyHash) self = g_new0(MhKeyHash, 1);
    self->parts = g_new0(Part, count);
    self->count = count;
    gboolean needs_latin1 = FALSE;
    for (guint i = 0; i < count; i++) {
        Part *part = &self->parts[i];
        part->column = &columns[i];
        if (columns[i].weights == NULL)
            describe_value(part, is_old, is_mariadb);
        else if (!describe_text(part, is_mariadb, error))
            return NULL;
        needs_latin1 |= part->mixing == MIX_LATIN1;
    }
    return !needs_latin1 || read_latin1(self, plan, error) ? g_steal_pointer(&self) : NULL;
}

void
mh_key_hash_free(MhKeyHash *self)
{
    g_free(self->parts);
    g_free(self);
}

/* The result may lie in `buffer`. */
static MhValue
as_in_row_buffer(const Part *part, MhValue stored, GString *buffer)
{
    static const gsize uuid_groups[] = { 4, 2, 2, 2, 6 };
    const MhField *field = part->column->field;
    if (part->form == AS_STORED || part->form == AS_TRIMMED)
        return part->form == AS_TRIMMED ? mh_without_trailing_spaces(stored) : stored;
    gsize size = part->form == AS_EIGHT_BYTES ? sizeof(guint64) : field->size;
    buffer->len = 0;
    char *out = mh_string_reserve(buffer, size);
    if (part->form == AS_LITTLE_ENDIAN) {
        for (gsize i = 0; i < size; i++)
            out[size - 1 - i] = (char)(stored.data[i] ^ (i == 0 && !field->is_unsigned ? 0x80 : 0));
    } else if (part->form == AS_REVERSED_GROUPS) {
        for (gsize i = 0, at = 0; i < G_N_ELEMENTS(uuid_groups); at += uuid_groups[i++])
            memcpy(out + at, stored.data + size - at - uuid_groups[i], uuid_groups[i]);
    } else {
        memset(out, part->form == AS_EIGHT_BYTES ? 0 : ' ', size);
        memcpy(part->form == AS_EIGHT_BYTES ? out + size - stored.length : out, stored.data, stored.length);
    }
    return (MhValue){ out, size };
}

static inline void
mix(Hash *hash, guint byte)
{
    hash->sum ^= ((hash->sum & 63) + hash->step) * byte + (hash->sum << 8);
    hash->step += 3;
}

static gboolean
mix_weights(const Part *part, MhValue text, GArray *weights, Hash *hash, GError **error)
{
    g_array_set_size(weights, 0);
    if (!mh_weights_list(part->column->weights, text, 0, weights, error))
        return FALSE;
    guint count = weights->len;
    while (part->trims_weights && count > 0 && g_array_index(weights, guint32, count - 1) == part->space)
        count--;
    for (guint i = 0; i < count; i++) {
        guint32 weight = g_array_index(weights, guint32, i);
        if (part->mixing == MIX_WEIGHTS_HIGH_FIRST)
            mix(hash, weight >> 8);
        mix(hash, weight & 0xff);
        if (part->mixing == MIX_WEIGHTS_LOW_FIRST)
            mix(hash, weight >> 8 & 0xff);
        if (part->mixing == MIX_WEIGHTS_LOW_FIRST && weight > G_MAXUINT16)
            mix(hash, weight >> 16);
    }
    return TRUE;
}

/* A weight of 0 stands between the levels. */
static gboolean
mix_by_fnv(const Part *part, MhValue text, GArray *weights, Hash *hash, GError **error)
{
    static const guint32 between = 0;
    g_array_set_size(weights, 0);
    for (guint level = 0; level < mh_weights_rules(part->column->weights)->levels; level++) {
        if (level > 0)
            g_array_append_val(weights, between);
        if (!mh_weights_list(part->column->weights, text, level, weights, error))
            return FALSE;
    }
    hash->sum ^= FNV_OFFSET;
    for (guint i = 0; i < weights->len; i++)
        hash->sum = (hash->sum ^ g_array_index(weights, guint32, i)) * FNV_PRIME;
    return TRUE;
}

static gboolean
mix_value(const MhKeyHash *self, const Part *part, MhValue value, MhRouterScratch *scratch, Hash *hash, GError **error)
{
    if (!mh_routed_column_store(part->column, &value, scratch, error))
        return FALSE;
    value = as_in_row_buffer(part, value, scratch->key);
    if (part->mixing > MIX_LATIN1)
        return (part->mixing == MIX_FNV ? mix_by_fnv : mix_weights)(part, value, scratch->weights, hash, error);
    if (part->mixing == MIX_LATIN1)
        value = mh_without_trailing_spaces(value);
    for (gsize i = 0; i < value.length; i++)
        mix(hash, part->mixing == MIX_LATIN1 ? self->latin1[(guint8)value.data[i]] : (guint8)value.data[i]);
    return TRUE;
}

gboolean
mh_key_hash_compute(const MhKeyHash *self, const MhValue *row, MhRouterScratch *scratch, guint32 *hash, GError **error)
{
    Hash state = { .sum = 1, .step = 4 };
    for (const Part *part = self->parts; part < self->parts + self->count; part++) {
        MhValue value = row[part->column->position];
        if (value.data == NULL)
            state.sum ^= state.sum << 1 | 1;
        else if (!mix_value(self, part, value, scratch, &state, error))
            return FALSE;
    }
    *hash = (guint32)state.sum;
    return TRUE;
}
