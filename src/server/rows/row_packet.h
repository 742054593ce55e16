/* A row as the binary protocol sends it. */
#pragma once

#include <mysql.h>

#include "myhaul/model/catalog.h"

typedef struct MhRowPacket MhRowPacket;

MhRowPacket *mh_row_packet_new(guint count);
void mh_row_packet_free(MhRowPacket *self);
/* `column` is NULL for a field that stands for none. Returns whether the field's type can be that column's. */
gboolean mh_row_packet_describe(MhRowPacket *self, guint position, const MYSQL_FIELD *field, const MhColumn *column);
/* Strings point into the packet. NULL if it is no row, or would go on beyond `limit`. Sets its `*length`. */
const MhValue *mh_row_packet_read(MhRowPacket *self, const guint8 *packet, const guint8 *limit, gsize *length);
