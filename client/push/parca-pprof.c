#include "client/push/parca-pprof.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#include "proto/pprof.pb-c.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

/* A gzip stream ends with its uncompressed size. */
guint32 gzipped_content_bytes(GBytes *gzipped)
{
    gsize size;
    const char *data = g_bytes_get_data(gzipped, &size);
    guint32 bytes;
    memcpy(&bytes, data + size - sizeof bytes, sizeof bytes);
    return GUINT32_FROM_LE(bytes);
}

/* This program encoded the input itself, so decoding can fail only for lack of memory. */
static Pprof__Profile *unpack(GBytes *gzipped)
{
    guint32 size = gzipped_content_bytes(gzipped);
    g_autofree uint8_t *plain = g_malloc(size);
    z_stream stream = {
        .next_in = g_bytes_get_data(gzipped, NULL),
        .avail_in = g_bytes_get_size(gzipped),
        .next_out = plain,
        .avail_out = size,
    };
    Pprof__Profile *profile = NULL;
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) == Z_OK &&
        inflate(&stream, Z_FINISH) == Z_STREAM_END)
        profile = pprof__profile__unpack(NULL, size, plain);
    if (!profile)
        g_error("out of memory");
    inflateEnd(&stream);
    return profile;
}

static GBytes *pack(const Pprof__Profile *profile)
{
    g_autofree uint8_t *plain = g_malloc(pprof__profile__get_packed_size(profile));
    z_stream stream = {.next_in = plain, .avail_in = pprof__profile__pack(profile, plain)};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = deflateBound(&stream, stream.avail_in);
    uint8_t *gzipped = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    size_t size = stream.total_out;
    deflateEnd(&stream);
    return g_bytes_new_take(gzipped, size);
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t first = (*(Pprof__Mapping *const *)left)->id;
    uint64_t second = (*(Pprof__Mapping *const *)right)->id;
    return (first > second) - (first < second);
}

GBytes *parca_pprof_new(GBytes *gzipped)
{
    Pprof__Profile *profile = unpack(gzipped);
    if (profile->n_mappings)
        qsort(profile->mappings, profile->n_mappings, sizeof(Pprof__Mapping *), compare_ids);
    for (size_t i = 0; i < profile->n_samples; i++) {
        Pprof__Sample *sample = profile->samples[i];
        while (sample->n_labels)
            protobuf_c_message_free_unpacked(&sample->labels[--sample->n_labels]->base, NULL);
    }
    GBytes *result = pack(profile);
    pprof__profile__free_unpacked(profile, NULL);
    return result;
}
