/* A geometry is stored as it is carried: an SRID, and little-endian WKB. This checks its form. */
#include "field.h"

#define POINT_SIZE 16
#define MOST_DEPTH 32

enum {
    SHAPE_ANY,
    SHAPE_POINT,
    SHAPE_LINE,
    SHAPE_POLYGON,
    SHAPE_MULTIPOINT,
    SHAPE_COLLECTION = 7,
};

static gboolean
skip(MhValue *rest, guint64 length)
{
    if (length > rest->length)
        return FALSE;
    *rest = (MhValue){ rest->data + length, rest->length - length };
    return TRUE;
}

static gboolean
take_number(MhValue *rest, guint32 *number)
{
    if (!skip(rest, sizeof *number))
        return FALSE;
    memcpy(number, rest->data - sizeof *number, sizeof *number);
    *number = GUINT32_FROM_LE(*number);
    return TRUE;
}

static gboolean
skip_points(MhValue *rest, guint32 fewest)
{
    guint32 count = 0;
    return take_number(rest, &count) && count >= fewest && skip(rest, (guint64)count * POINT_SIZE);
}

static gboolean
skip_shape(MhValue *rest, guint wanted, guint depth) /* NOLINT(misc-no-recursion): the depth is bounded */
{
    guint32 shape = 0;
    if (depth > MOST_DEPTH || !skip(rest, 1) || rest->data[-1] != 1 || !take_number(rest, &shape) ||
        shape == SHAPE_ANY || shape > SHAPE_COLLECTION || (wanted != SHAPE_ANY && shape != wanted))
        return FALSE;
    if (shape <= SHAPE_LINE)
        return shape == SHAPE_POINT ? skip(rest, POINT_SIZE) : skip_points(rest, 2);
    guint member = shape == SHAPE_COLLECTION ? SHAPE_ANY : shape - SHAPE_MULTIPOINT + SHAPE_POINT;
    guint32 count = 0;
    gboolean is_whole = take_number(rest, &count) && (count > 0 || shape == SHAPE_COLLECTION);
    for (; is_whole && count > 0; count--)
        is_whole = shape == SHAPE_POLYGON ? skip_points(rest, 4) : skip_shape(rest, member, depth + 1);
    return is_whole;
}

gboolean
mh_stored_geometry(const MhField *field, MhValue *value, G_GNUC_UNUSED GString *buffer)
{
    MhValue rest = *value;
    guint32 srid = 0;
    return take_number(&rest, &srid) && (!field->has_srid || srid == field->srid) &&
           skip_shape(&rest, field->shape, 0) && rest.length == 0;
}
