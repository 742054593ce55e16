#pragma once

#include <stdint.h>

#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Passes the first line of `input`, and returns it without its line end. */
static inline char *
take_line(MhValue *input)
{
    const char *end = memchr(input->data, '\n', input->length);
    gsize length = end != NULL ? (gsize)(end - input->data) : input->length;
    char *line = g_strndup(input->data, length);
    length += end != NULL;
    *input = (MhValue){ input->data + length, input->length - length };
    return line;
}

/* The reader must fail with a cause, and succeed without one. */
static inline void
assert_outcome(gboolean succeeded, const GError *error, MhErrorCode code)
{
    if (succeeded)
        g_assert_no_error(error);
    else
        g_assert_error(error, MH_ERROR, (int)code);
}
