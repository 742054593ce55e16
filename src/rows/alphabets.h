/* Numbers and times go into SQL and TSV unescaped, so they may hold nothing but these characters. */
#pragma once

#include "myhaul/base/blocks.h"

typedef enum {
    IN_NUMBER, /* after its sign */
    IN_FLOAT,
    IN_TIME,
} MhAlphabet;

/* A bit for each byte that is not in the alphabet. */
static inline guint
find_strangers(MhBlock bytes, MhAlphabet alphabet)
{
    MhBlock known = (MhBlock)(((MhBlock)(bytes - '0') <= 9) | (bytes == '.'));
    if (alphabet == IN_FLOAT)
        known |= (MhBlock)((bytes == '-') | (bytes == '+') | (bytes == 'e'));
    if (alphabet == IN_TIME)
        known |= (MhBlock)((bytes == '-') | (bytes == ':') | (bytes == ' '));
    return mh_block_bits(known) ^ G_MAXUINT16;
}
