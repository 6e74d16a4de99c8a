#include "common/stream/stream-file.h"

#include <string.h>
#include <zstd.h>

#include "common/error.h"
#include "common/stream/column-finder.h"

/* The magic number is a skippable zstd frame, so that `zstd -d` reads the file. It contains "\r\n",
 * so that a file whose line ends were converted in a transfer is refused. */
static const uint8_t file_magic[] = {0x50, 0x2a, 0x4d, 0x18, 8,   0,    0,    0,
                                     'p',  'r',  'o',  'f',  'd', '\r', '\n', 0};
static const uint8_t frame_magic[] = {0x28, 0xb5, 0x2f, 0xfd};

/* RFC 8878: the byte after a frame's magic number has this bit when a checksum follows. */
#define FRAME_HAS_CHECKSUM 0x04
#define FRAME_START_BYTES (sizeof frame_magic + 1)

/* Records share a frame up to this size. Frames are kept small because one damaged byte makes a
 * whole frame unreadable. */
#define FRAME_TARGET_BYTES (1u << 20)
/* A frame can hold the largest Record and its length prefix. */
#define FRAME_MAX_BYTES (RECORD_MAX_BYTES + 4)
#define WINDOW_MAX_LOG 25
#define READ_BYTES (64u << 10)

struct file_packer {
    ZSTD_CCtx *context;
    bool started;
};

struct file_reader {
    int fd;
    ZSTD_DCtx *context;
    struct framing *records; /* from frames whose checksums are verified */
    GByteArray *frame;       /* what the current frame has yielded so far */
    uint64_t unpacked_bytes;
    /* Every later call returns `failure`, unless more bytes at the end of the file could cure
     * it. */
    GError *failure;
    bool has_magic;
    bool has_header;
    bool inside_frame;
    ZSTD_inBuffer input;
    uint8_t buffer[READ_BYTES];
};

/* With valid arguments, zstd fails only when out of memory, which GLib treats as fatal too. */
static size_t must_succeed(size_t result)
{
    if (ZSTD_isError(result))
        g_error("cannot compress: %s", ZSTD_getErrorName(result));
    return result;
}

struct file_packer *file_packer_new(int zstd_level)
{
    struct file_packer *packer = g_new0(struct file_packer, 1);
    packer->context = ZSTD_createCCtx();
    g_assert(packer->context);
    must_succeed(ZSTD_CCtx_setParameter(packer->context, ZSTD_c_compressionLevel, zstd_level));
    must_succeed(ZSTD_CCtx_setParameter(packer->context, ZSTD_c_checksumFlag, 1));
    return packer;
}

void file_packer_free(struct file_packer *packer)
{
    if (!packer)
        return;
    ZSTD_freeCCtx(packer->context);
    g_free(packer);
}

/* Returns how many of these bytes go in the next frame: at least one Record. */
static size_t measure_frame(const uint8_t *records, size_t size)
{
    size_t taken = 0;
    while (taken < size) {
        size_t record = framing_measure(records + taken, size - taken);
        if (!record)
            return size;
        if (taken && taken + record > FRAME_TARGET_BYTES)
            break;
        taken += record;
    }
    return taken;
}

static void compress_block(struct file_packer *packer, ZSTD_inBuffer *input,
                           ZSTD_EndDirective directive, GByteArray *out)
{
    for (size_t pending = 1; pending;) {
        size_t start = out->len;
        size_t room = ZSTD_compressBound(input->size - input->pos);
        g_byte_array_set_size(out, start + room);
        ZSTD_outBuffer output = {.dst = out->data + start, .size = room};
        pending = must_succeed(ZSTD_compressStream2(packer->context, &output, input, directive));
        g_byte_array_set_size(out, start + output.pos);
    }
}

static void pack_frame(struct file_packer *packer, const uint8_t *records, size_t size,
                       GByteArray *out)
{
    g_autoptr(GArray) block_ends = g_array_new(FALSE, FALSE, sizeof(size_t));
    column_finder_find(records, size, block_ends);
    must_succeed(ZSTD_CCtx_setPledgedSrcSize(packer->context, size));
    ZSTD_inBuffer input = {.src = records};
    for (guint i = 0; i < block_ends->len && g_array_index(block_ends, size_t, i) < size; i++) {
        input.size = g_array_index(block_ends, size_t, i);
        compress_block(packer, &input, ZSTD_e_flush, out);
    }
    input.size = size;
    compress_block(packer, &input, ZSTD_e_end, out);
}

void file_packer_pack(struct file_packer *packer, const GByteArray *records, GByteArray *out)
{
    if (!packer->started)
        g_byte_array_append(out, file_magic, sizeof file_magic);
    packer->started = true;

    for (size_t at = 0; at < records->len;) {
        size_t size = measure_frame(records->data + at, records->len - at);
        pack_frame(packer, records->data + at, size, out);
        at += size;
    }
}

struct file_reader *file_reader_new(int fd)
{
    struct file_reader *reader = g_new0(struct file_reader, 1);
    reader->fd = fd;
    reader->context = ZSTD_createDCtx();
    g_assert(reader->context);
    ZSTD_DCtx_setParameter(reader->context, ZSTD_d_windowLogMax, WINDOW_MAX_LOG);
    reader->records = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    reader->frame = g_byte_array_new();
    reader->input.src = reader->buffer;
    return reader;
}

void file_reader_free(struct file_reader *reader)
{
    if (!reader)
        return;
    ZSTD_freeDCtx(reader->context);
    framing_free(reader->records);
    g_byte_array_unref(reader->frame);
    g_clear_error(&reader->failure);
    g_free(reader);
}

static size_t unread_bytes(const struct file_reader *reader)
{
    return reader->input.size - reader->input.pos;
}

/* Reads until `wanted` bytes are unread, or the file ends. */
static bool fill(struct file_reader *reader, size_t wanted, GError **error)
{
    ZSTD_inBuffer *input = &reader->input;
    while (unread_bytes(reader) < wanted) {
        memmove(reader->buffer, reader->buffer + input->pos, unread_bytes(reader));
        input->size -= input->pos;
        input->pos = 0;
        ssize_t size = TEMP_FAILURE_RETRY(
            read(reader->fd, reader->buffer + input->size, sizeof reader->buffer - input->size));
        if (size < 0)
            return error_from_errno(error, "cannot read");
        if (!size)
            break;
        input->size += size;
    }
    return true;
}

/* True if the unread bytes match `expected`, up to the length of the shorter. */
static bool input_agrees(const struct file_reader *reader, const uint8_t *expected, size_t size)
{
    size_t common = MIN(size, unread_bytes(reader));
    return memcmp(reader->buffer + reader->input.pos, expected, common) == 0;
}

static bool cut_short(GError **error)
{
    return error_set(error, ERROR_CUT_SHORT, "cut short: the end of the profile is missing");
}

static bool read_magic(struct file_reader *reader, GError **error)
{
    if (!fill(reader, sizeof file_magic, error))
        return false;
    if (!unread_bytes(reader))
        return error_set(error, ERROR_FAILED, "not a profile: it is empty");
    if (!input_agrees(reader, file_magic, sizeof file_magic))
        return error_set(error, ERROR_FAILED, "not a profile that profd or profctl wrote");
    if (unread_bytes(reader) < sizeof file_magic)
        return cut_short(error);
    reader->input.pos += sizeof file_magic;
    reader->has_magic = true;
    return true;
}

/* Checks the frame's start, because zstd would also accept skippable, legacy and unchecksummed
 * frames, where damage goes unnoticed. */
static bool enter_frame(struct file_reader *reader, GError **error)
{
    if (!fill(reader, FRAME_START_BYTES, error) || !unread_bytes(reader))
        return false;
    if (!input_agrees(reader, frame_magic, sizeof frame_magic))
        return error_set(error, ERROR_DAMAGED, "damaged: no frame starts where one should");
    if (unread_bytes(reader) < FRAME_START_BYTES)
        return cut_short(error);
    if (!(reader->buffer[reader->input.pos + sizeof frame_magic] & FRAME_HAS_CHECKSUM))
        return error_set(error, ERROR_DAMAGED, "damaged: a frame has no checksum");
    reader->inside_frame = true;
    g_byte_array_set_size(reader->frame, 0);
    return true;
}

static bool decompress_some(struct file_reader *reader, GError **error)
{
    /* zstd leaves a frame's last byte unread while it has output pending, so running out of input
     * means that the file is truncated. */
    if (!fill(reader, 1, error))
        return false;
    if (!unread_bytes(reader))
        return cut_short(error);

    size_t start = reader->frame->len;
    g_byte_array_set_size(reader->frame, start + ZSTD_BLOCKSIZE_MAX);
    ZSTD_outBuffer output = {.dst = reader->frame->data + start, .size = ZSTD_BLOCKSIZE_MAX};
    size_t result = ZSTD_decompressStream(reader->context, &output, &reader->input);
    g_byte_array_set_size(reader->frame, start + output.pos);
    if (ZSTD_isError(result))
        return error_set(error, ERROR_DAMAGED, "damaged: a frame does not decompress (%s)",
                         ZSTD_getErrorName(result));
    if (reader->frame->len > FRAME_MAX_BYTES)
        return error_set(error, ERROR_DAMAGED, "damaged: a frame is over the limit of %u MiB",
                         FRAME_MAX_BYTES >> 20);
    reader->inside_frame = result != 0;
    return true;
}

/* Returns false without an error at the end of the file. */
static bool read_frame(struct file_reader *reader, GError **error)
{
    if (!reader->has_magic && !read_magic(reader, error))
        return false;
    if (!reader->inside_frame && !enter_frame(reader, error))
        return false;
    while (reader->inside_frame)
        if (!decompress_some(reader, error))
            return false;
    reader->unpacked_bytes += reader->frame->len;
    framing_feed(reader->records, reader->frame->data, reader->frame->len);
    return true;
}

static const Profd__Record *read_record(struct file_reader *reader, GError **error)
{
    do {
        const Profd__Record *record = framing_next(reader->records, error);
        if (record || *error)
            return record;
        if (framing_has_partial(reader->records))
            return error_set(error, ERROR_DAMAGED, "damaged: a frame ends inside a record");
    } while (read_frame(reader, error));
    return NULL;
}

static const Profd__Record *read_header(struct file_reader *reader, GError **error)
{
    const Profd__Record *record = read_record(reader, error);
    if (!record) {
        if (!*error)
            cut_short(error);
        return NULL;
    }
    if (record->kind_case != PROFD__RECORD__KIND_HEADER || !record->header->version)
        return error_set(error, ERROR_DAMAGED, "damaged: the profile has no header");
    if (record->header->version > STREAM_VERSION)
        return error_set(error, ERROR_TOO_NEW,
                         "its format is version %u and this release reads up to %d; upgrade profd",
                         record->header->version, STREAM_VERSION);
    reader->has_header = true;
    return record;
}

void file_reader_restart(struct file_reader *reader, int fd, bool is_past_header)
{
    ZSTD_DCtx_reset(reader->context, ZSTD_reset_session_only);
    framing_free(reader->records);
    reader->records = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    g_clear_error(&reader->failure);
    reader->fd = fd;
    reader->has_magic = reader->has_header = is_past_header;
    reader->inside_frame = false;
    reader->input.pos = reader->input.size = 0;
}

size_t file_reader_buffered_bytes(const struct file_reader *reader)
{
    return unread_bytes(reader);
}

uint64_t file_reader_unpacked_bytes(const struct file_reader *reader)
{
    return reader->unpacked_bytes;
}

const Profd__Record *file_reader_next(struct file_reader *reader, GError **error)
{
    if (!reader->has_magic || g_error_matches(reader->failure, PROFD_ERROR, ERROR_CUT_SHORT))
        g_clear_error(&reader->failure);

    const Profd__Record *record = NULL;
    if (!reader->failure)
        record = reader->has_header ? read_record(reader, &reader->failure)
                                    : read_header(reader, &reader->failure);
    if (reader->failure)
        g_propagate_error(error, g_error_copy(reader->failure));
    return record;
}
