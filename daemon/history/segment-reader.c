#include "daemon/history/segment-reader.h"

#include <inttypes.h>

#include "common/error.h"
#include "common/stream/chunk-reader.h"
#include "common/stream/stream-file.h"
#include "daemon/history/totals.h"
#include "daemon/os/log.h"

struct segment_reader {
    const struct index *index;
    struct index_match match;
    struct dictionary *dictionary;
    enum detail detail;
    enum detail stored; /* the detail of the file that is open, or is to be tried next */

    int fd;
    off_t position; /* kept here, because all readers of a memfd share one file offset */
    struct file_reader *file;
    struct chunk_reader *chunks;
    bool has_read_chunk;
    bool lacks_waits;      /* it was recorded without waits, or a crash lost some */
    uint64_t open_bytes;   /* an open segment's size when reading began; else 0 */
    struct totals *totals; /* NULL unless totals are being summed from the samples */
    int64_t read_until_ns;
};

struct segment_reader *segment_reader_new(const struct index *index,
                                          const struct index_match *match,
                                          struct dictionary *dictionary, enum detail detail)
{
    struct segment_reader *reader = g_new(struct segment_reader, 1);
    *reader = (struct segment_reader){
        .index = index,
        .match = *match,
        .dictionary = dictionary,
        .detail = detail,
        .stored = detail,
        .fd = -1,
        .read_until_ns = match->since_ns,
    };
    return reader;
}

static void close_file(struct segment_reader *reader)
{
    g_clear_pointer(&reader->file, file_reader_free);
    g_clear_pointer(&reader->chunks, chunk_reader_free);
    fd_close(&reader->fd);
}

void segment_reader_free(struct segment_reader *reader)
{
    if (!reader)
        return;
    close_file(reader);
    totals_free(reader->totals);
    g_free(reader);
}

/* Opens the smallest of the segment's files that has enough detail: the totals, the outline, or
 * else the samples. */
static bool open_file(struct segment_reader *reader, GError **error)
{
    const struct segment *segment = index_find(reader->index, &reader->match);
    if (!segment)
        return error_set(error, ERROR_FAILED, "it has been deleted");
    for (; reader->stored != DETAIL_SAMPLES; reader->stored--) {
        reader->fd = segment_open_outline(segment, reader->stored);
        if (reader->fd >= 0)
            break;
    }
    if (reader->stored == DETAIL_SAMPLES)
        reader->fd = segment_open_samples(segment);
    if (reader->fd < 0)
        return error_from_errno(error, "cannot open it");

    if (reader->detail != DETAIL_SAMPLES && reader->stored == DETAIL_SAMPLES)
        reader->totals = totals_new(reader->match.shift_ns);
    reader->open_bytes = segment->label.ended ? 0 : segment->bytes;
    reader->position = 0;
    reader->file = file_reader_new(reader->fd);
    reader->chunks = chunk_reader_new(reader->dictionary, reader->match.shift_ns);
    return true;
}

/* Returns false without an error at the end of the segment. */
static bool read_chunk(struct segment_reader *reader, struct batch *batch, GError **error)
{
    lseek(reader->fd, reader->position, SEEK_SET);
    const Profd__Record *record = file_reader_next(reader->file, error);
    if (record && record->kind_case == PROFD__RECORD__KIND_HEADER) {
        reader->lacks_waits = !record->header->stalls;
        record = file_reader_next(reader->file, error);
    }
    reader->position = lseek(reader->fd, 0, SEEK_CUR);

    if (!record) {
        if (!*error && (!reader->open_bytes || (uint64_t)reader->position < reader->open_bytes))
            error_set(error, ERROR_CUT_SHORT, "its end is missing");
        return false;
    }
    /* A crash loses the waits that had not ended, or were still being added up. */
    if (record->kind_case == PROFD__RECORD__KIND_END)
        reader->lacks_waits |= record->end->recovered;
    if (record->kind_case != PROFD__RECORD__KIND_CHUNK)
        return record->kind_case != PROFD__RECORD__KIND_END;
    reader->has_read_chunk = true;
    return chunk_reader_read(reader->chunks, record->chunk, batch, error);
}

static void update_progress(struct segment_reader *reader, const struct batch *batch)
{
    int64_t until_ns = reader->read_until_ns;
    for (guint i = 0; i < batch->samples->len; i++)
        until_ns = MAX(until_ns, g_array_index(batch->samples, struct sample, i).time_ns + 1);
    for (guint i = 0; reader->stored != DETAIL_SAMPLES && i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        if (event->kind == EVENT_TOTAL)
            until_ns = MAX(until_ns, event->time_ns + event->duration_ns);
    }
    reader->read_until_ns = until_ns;
}

static enum gap_cause report_failure(struct segment_reader *reader, const GError *error)
{
    struct segment *segment = index_find(reader->index, &reader->match);
    if (!segment)
        return GAP_BEFORE_HISTORY;
    if (!segment->fault_logged)
        log_line(LOG_WARNING, "skipping the rest of history segment %" PRIu64 ": %s",
                 segment->label.sequence, error->message);
    segment->fault_logged = true;
    return error->code == ERROR_TOO_NEW ? GAP_NEWER_FORMAT : GAP_DAMAGED;
}

bool segment_reader_read(struct segment_reader *reader, struct batch *batch)
{
    g_autoptr(GError) error = NULL;
    bool more = (reader->file || open_file(reader, &error)) && read_chunk(reader, batch, &error);
    if (error && reader->stored != DETAIL_SAMPLES && reader->file && !reader->has_read_chunk) {
        reader->stored--;
        close_file(reader);
        return true;
    }

    update_progress(reader, batch);
    const struct index_match *match = &reader->match;
    if (reader->totals) {
        totals_add(reader->totals, reader->dictionary, batch->samples);
        g_array_set_size(batch->samples, 0);
        if (!more)
            totals_take(reader->totals, match->since_ns,
                        error ? reader->read_until_ns : match->until_ns, batch->events);
    }
    /* The gap is at least 1 ns long, so that damage is always reported. */
    if (error)
        index_add_gap(batch->events, report_failure(reader, error),
                      MIN(reader->read_until_ns, match->until_ns - 1), match->until_ns);
    return more;
}

struct event segment_reader_missing_waits(const struct segment_reader *reader)
{
    return (struct event){
        .kind = EVENT_LOSS,
        .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT,
        .time_ns = reader->match.since_ns,
        .duration_ns = reader->match.until_ns - reader->match.since_ns,
        .value = reader->lacks_waits,
    };
}
