/* A column that KEY or COLUMNS names. */
#pragma once

#include "innodb/field.h"
#include "myhaul/innodb/router.h"

struct MhRouterScratch {
    GString *key;
    GString *stored;
    GArray *weights; /* guint32 */
};

typedef struct {
    const MhColumnDef *declared;
    guint position; /* in a row */
    MhEncoding encoding;
    gboolean has_date;
    const MhField *field;
    MhWeights *weights; /* NULL unless it is text */
} MhRoutedColumn;

gboolean mh_routed_column_init(MhRoutedColumn *self, const MhColumnDef *declared, const MhObject *table,
                               GError **error);
/* Whether its type is one of these, which spaces separate. */
gboolean mh_routed_column_is(const MhRoutedColumn *self, const char *types);
gboolean mh_routed_column_fail(const MhRoutedColumn *self, GError **error);
/* Replaces a value that is not NULL with what InnoDB stores, but for the padding of a CHAR. */
gboolean mh_routed_column_store(const MhRoutedColumn *self, MhValue *value, MhRouterScratch *scratch, GError **error);

static inline MhValue
mh_without_trailing_spaces(MhValue text)
{
    while (text.length > 0 && text.data[text.length - 1] == ' ')
        text.length--;
    return text;
}
