/* MariaDB's UUID, INET4 and INET6. */
#include <arpa/inet.h>

#include "field.h"
#include "myhaul/base/bytes.h"

#define UUID_LENGTH 36
#define UUID_SIZE 16

/* Those of versions 1 to 5 are stored with their groups in reverse, which puts version 1 in the order of time. */
gboolean
mh_stored_uuid(G_GNUC_UNUSED const MhField *field, MhValue *value, GString *buffer)
{
    static const gsize group_sizes[] = { 4, 2, 2, 2, 6 };
    guint8 plain[UUID_SIZE];
    if (value->length != UUID_LENGTH)
        return FALSE;
    for (gsize i = 0, at = 0; i < G_N_ELEMENTS(group_sizes); at += group_sizes[i++]) {
        const char *digits = value->data + 2 * at + i;
        if ((i > 0 && digits[-1] != '-') || !mh_hex_read((char *)plain + at, digits, 2 * group_sizes[i]))
            return FALSE;
        memcpy(buffer->str + UUID_SIZE - at - group_sizes[i], plain + at, group_sizes[i]);
    }
    if (plain[6] == 0 || plain[6] >= 0x60 || plain[8] < 0x80)
        memcpy(buffer->str, plain, UUID_SIZE);
    return mh_stored_in(buffer, UUID_SIZE, value);
}

gboolean
mh_stored_inet(const MhField *field, MhValue *value, GString *buffer)
{
    char text[INET6_ADDRSTRLEN] = { 0 };
    if (value->length >= sizeof text)
        return FALSE;
    memcpy(text, value->data, value->length);
    return inet_pton(field->size == 4 ? AF_INET : AF_INET6, text, buffer->str) == 1 &&
           mh_stored_in(buffer, field->size, value);
}
