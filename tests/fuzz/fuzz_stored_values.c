/* Input: a value, which is offered to each type that has to parse it. */
#include "fuzz.h"
#include "innodb/field.h"

static const MhField fields[] = {
    { .store = mh_stored_json, .size = G_MAXUINT32 },
    { .store = mh_stored_geometry, .size = G_MAXUINT32 },
    { .store = mh_stored_integer, .is_fixed = TRUE, .size = 3 },
    { .store = mh_stored_decimal, .is_fixed = TRUE, .size = 30, .precision = 65, .scale = 30 },
    { .store = mh_stored_time, .is_fixed = TRUE, .size = 5, .precision = 3 },
    { .store = mh_stored_datetime, .is_fixed = TRUE, .size = 7, .precision = 3 },
    { .store = mh_stored_timestamp, .is_fixed = TRUE, .size = 6, .precision = 3 },
    { .store = mh_stored_uuid, .is_fixed = TRUE, .size = 16 },
    { .store = mh_stored_inet, .is_fixed = TRUE, .size = 16 },
};

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    for (const MhField *field = fields; field < fields + G_N_ELEMENTS(fields); field++) {
        g_autoptr(GString) buffer = g_string_sized_new(sizeof(guint64) + (field->is_fixed ? field->size : 0));
        MhValue value = { (const char *)data, size };
        if (field->store(field, &value, buffer))
            g_assert_true(field->is_fixed ? value.length == field->size : value.length > 1);
    }
    return 0;
}
