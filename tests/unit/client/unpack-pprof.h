/* Reads an exported pprof profile back. */
#pragma once

#include <glib.h>
#include <zlib.h>

#include "proto/pprof.pb-c.h"

static inline Pprof__Profile *unpack_pprof(GBytes *gzipped)
{
    uint8_t plain[4096];
    z_stream stream = {
        .next_in = (uint8_t *)g_bytes_get_data(gzipped, NULL),
        .avail_in = g_bytes_get_size(gzipped),
        .next_out = plain,
        .avail_out = sizeof plain,
    };
    g_assert_cmpint(inflateInit2(&stream, MAX_WBITS + 16), ==, Z_OK);
    g_assert_cmpint(inflate(&stream, Z_FINISH), ==, Z_STREAM_END);
    inflateEnd(&stream);
    return pprof__profile__unpack(NULL, stream.total_out, plain);
}
