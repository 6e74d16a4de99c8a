#include "daemon/history/recovery.h"

#include <inttypes.h>
#include <zstd.h>

#include "common/error.h"
#include "common/stream/chunk-reader.h"
#include "common/stream/stream-file.h"
#include "daemon/os/log.h"

/* Recovery appends an End only if the file is at most this much longer than the heartbeat says,
 * because it reads the extra bytes into memory. A real heartbeat lags far less. */
#define TAIL_MAX_BYTES (256u << 20)

static int64_t last_sample_ns(const struct batch *batch, int64_t since_ns)
{
    for (guint i = 0; i < batch->samples->len; i++)
        since_ns = MAX(since_ns, g_array_index(batch->samples, struct sample, i).time_ns + 1);
    return since_ns;
}

/* Extends the segment's label to cover its contents. Returns true if the segment is intact apart
 * from a missing End. */
static bool scan_contents(struct segment *segment, int fd)
{
    struct segment_label *label = &segment->label;
    scoped(file_reader) file = file_reader_new(fd);
    scoped(dictionary) dictionary = dictionary_new();
    scoped(chunk_reader) chunks = chunk_reader_new(dictionary, 0);
    scoped(batch) batch = batch_new();
    g_autoptr(GError) error = NULL;
    if (!file_reader_next(file, &error))
        return false;
    for (const Profd__Record *record; (record = file_reader_next(file, &error));) {
        batch_clear(batch);
        if (record->kind_case == PROFD__RECORD__KIND_END) {
            segment_label_extend(label, batch, record->end->until_ns);
            return false;
        }
        if (record->kind_case == PROFD__RECORD__KIND_CHUNK &&
            !chunk_reader_read(chunks, record->chunk, batch, NULL))
            return false;
        segment_label_extend(label, batch, last_sample_ns(batch, label->since_ns));
    }
    return !error || error->code == ERROR_CUT_SHORT;
}

static uint64_t measure_whole_frames(int fd, uint64_t start, size_t size)
{
    g_autofree uint8_t *tail = g_malloc(size);
    ssize_t tail_bytes = pread(fd, tail, size, (off_t)start);
    ssize_t whole_bytes = 0;
    while (whole_bytes < tail_bytes) {
        size_t frame = ZSTD_findFrameCompressedSize(tail + whole_bytes, tail_bytes - whole_bytes);
        if (ZSTD_isError(frame))
            break;
        whole_bytes += (ssize_t)frame;
    }
    return whole_bytes;
}

static void append_end(struct segment *segment)
{
    scoped(file_packer) packer = file_packer_new(1);
    g_autoptr(GByteArray) records = g_byte_array_new();
    g_autoptr(GByteArray) frame = g_byte_array_new();
    /* A packer's first output is the magic number. The file already has one, so discard it. */
    file_packer_pack(packer, records, frame);
    g_byte_array_set_size(frame, 0);

    Profd__End end = PROFD__END__INIT;
    end.recovered = true;
    end.until_ns = segment->label.until_ns;
    framing_append_end(records, &end);
    file_packer_pack(packer, records, frame);
    segment_append(segment, frame, NULL);
}

bool recovery_end_segment(struct segment *segment, const struct heartbeat *heartbeat)
{
    bool has_heartbeat = heartbeat->label.sequence == segment->label.sequence &&
                         sd_id128_equal(heartbeat->label.boot_id, segment->label.boot_id);
    if (!has_heartbeat && !segment->bytes)
        return false;
    log_line(LOG_NOTICE, "history segment %" PRIu64 " was not ended; keeping its whole frames",
             segment->label.sequence);
    if (has_heartbeat)
        segment->label = heartbeat->label;

    uint64_t heartbeat_bytes = has_heartbeat ? heartbeat->bytes : 0;
    scoped_fd int fd = segment_open_samples(segment);
    bool lacks_only_end = segment->bytes > heartbeat_bytes ? scan_contents(segment, fd)
                                                           : segment->bytes == heartbeat_bytes;
    bool was_last = segment->label.sequence >= heartbeat->label.sequence;
    uint64_t tail_bytes = segment->bytes - heartbeat_bytes;
    if (lacks_only_end && was_last && tail_bytes <= TAIL_MAX_BYTES &&
        segment_truncate(segment,
                         heartbeat_bytes + measure_whole_frames(fd, heartbeat_bytes, tail_bytes)))
        append_end(segment);
    segment_end(segment);
    return true;
}
