/* Connector/C reads 16 kB from the server at a time, and then copies each packet out of that in two steps, which costs
 * more than parsing it. A row that lies there whole can be used in place. All else is left to the library: a row that
 * is cut off, the end of the result, an error, and compressed traffic. */
#pragma once

#include <glib.h>
#include <mysql.h>

#if defined(MARIADB_PACKAGE_VERSION_ID) && MARIADB_PACKAGE_VERSION_ID / 10000 == 3 && __has_include(<ma_pvio.h>)

/* Its header for transport plugins describes that buffer, and takes this type for granted. */
typedef unsigned char uchar;
#include <ma_pvio.h>

#define MH_PACKET_HEADER_SIZE 4

/* Consumes the next packet of a prepared statement's result if it is such a row. It lasts until the next read. */
static inline const guint8 *
mh_take_row_read_ahead(MYSQL *mysql, gsize *length)
{
    NET *net = &mysql->net;
    MARIADB_PVIO *transport = net->pvio;
    /* The library at run time may be newer than its header. If `mysql` is in its place, so are the fields before it. */
    if (G_UNLIKELY(transport == NULL || transport->mysql != mysql || transport->cache == NULL || net->compress != 0))
        return NULL;
    const guint8 *header = transport->cache_pos;
    gssize left = transport->cache + transport->cache_size - header - MH_PACKET_HEADER_SIZE;
    if (left <= 0)
        return NULL;
    const guint8 *packet = header + MH_PACKET_HEADER_SIZE;
    *length = header[0] | (gsize)header[1] << 8 | (gsize)header[2] << 16;
    if (*length == 0 || *length > (gsize)left || header[3] != (guint8)net->pkt_nr || *packet != 0)
        return NULL;
    transport->cache_pos += MH_PACKET_HEADER_SIZE + *length;
    net->compress_pkt_nr = ++net->pkt_nr;
    return packet;
}

#else

static inline const guint8 *
mh_take_row_read_ahead(G_GNUC_UNUSED MYSQL *mysql, G_GNUC_UNUSED gsize *length)
{
    return NULL;
}

#endif
