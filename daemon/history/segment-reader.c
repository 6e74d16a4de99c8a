#include "daemon/history/segment-reader.h"

#include "common/error.h"
#include "common/stream/chunk-reader.h"
#include "common/stream/stream-file.h"

struct segment_reader {
    struct file_reader *file;
    struct machine machine;

    /* These belong to one segment. */
    struct segment_read read;
    int fd;
    off_t position; /* kept here, because all readers of a memfd share one file offset */
    struct chunk_reader *chunks;
    guint next_part;
    uint32_t chunks_left;  /* in the current part */
    bool lacks_waits;      /* it was recorded without waits, or a crash lost some */
    uint64_t open_bytes;   /* an open segment's size when reading began; else 0 */
    int64_t read_until_ns; /* for a raw segment, whose samples are in time order */
    GError *failure;
};

struct segment_reader *segment_reader_new(void)
{
    struct segment_reader *reader = g_new(struct segment_reader, 1);
    *reader = (struct segment_reader){.file = file_reader_new(-1), .fd = -1};
    return reader;
}

static void close_segment(struct segment_reader *reader)
{
    g_clear_pointer(&reader->chunks, chunk_reader_free);
    g_clear_error(&reader->failure);
    fd_close(&reader->fd);
}

void segment_reader_free(struct segment_reader *reader)
{
    if (!reader)
        return;
    close_segment(reader);
    file_reader_free(reader->file);
    g_free(reader->machine.host);
    g_free(reader);
}

static void read_header(struct segment_reader *reader, const Profd__Header *header)
{
    reader->lacks_waits = !header->stalls;
    g_free(reader->machine.host);
    reader->machine = (struct machine){g_strndup((const char *)header->host.data, header->host.len),
                                       header->cpu_count, header->frequency_hz};
}

const Profd__Index *segment_reader_read_index(struct segment_reader *reader,
                                              const struct segment *segment, uint64_t *offset)
{
    scoped_fd int fd = segment_open_samples(segment);
    file_reader_restart(reader->file, fd, false);
    const Profd__Record *record = file_reader_next(reader->file, NULL);
    if (!record)
        return NULL;
    read_header(reader, record->header);
    record = file_reader_next(reader->file, NULL);
    if (!record || record->kind_case != PROFD__RECORD__KIND_INDEX)
        return NULL;
    *offset = lseek(fd, 0, SEEK_CUR) - file_reader_buffered_bytes(reader->file);
    return record->index;
}

GArray *segment_reader_list_parts(struct segment_reader *reader, const struct segment *segment)
{
    uint64_t offset;
    const Profd__Index *index =
        segment->label.is_indexed ? segment_reader_read_index(reader, segment, &offset) : NULL;
    GArray *parts = index ? g_array_new(FALSE, FALSE, sizeof(struct part_place)) : NULL;
    for (size_t i = 0; index && i < index->n_parts; offset += index->parts[i++]->bytes)
        g_array_append_vals(parts, &(struct part_place){offset, index->parts[i]->chunks}, 1);
    return parts;
}

void segment_reader_start(struct segment_reader *reader, const struct segment_read *read,
                          struct dictionary *dictionary)
{
    close_segment(reader);
    const struct segment *segment = read->segment;
    *reader = (struct segment_reader){
        .file = reader->file,
        .machine = reader->machine,
        .read = *read,
        .chunks = chunk_reader_new(dictionary, read->shift_ns),
        .open_bytes = segment->label.ended ? 0 : segment->bytes,
        .read_until_ns = segment->label.since_ns + read->shift_ns,
        .fd = segment_open_samples(segment),
    };
    if (reader->fd < 0)
        error_from_errno(&reader->failure, "cannot open it");
    file_reader_restart(reader->file, reader->fd, false);
}

/* Returns false without an error at the end of the file. */
static bool read_record(struct segment_reader *reader, struct batch *batch, GError **error)
{
    lseek(reader->fd, reader->position, SEEK_SET);
    const Profd__Record *record = file_reader_next(reader->file, error);
    if (record && record->kind_case == PROFD__RECORD__KIND_HEADER) {
        read_header(reader, record->header);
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
    return chunk_reader_read(reader->chunks, record->chunk, batch, error);
}

/* Damage costs the rest of its part, and no other. */
static bool read_from_part(struct segment_reader *reader, struct batch *batch)
{
    const GArray *parts = reader->read.parts;
    if (!reader->chunks_left) {
        if (reader->next_part == parts->len)
            return false;
        struct part_place place = g_array_index(parts, struct part_place, reader->next_part++);
        reader->position = (off_t)place.offset;
        reader->chunks_left = MAX(place.chunk_count, 1);
        file_reader_restart(reader->file, reader->fd, true);
    }
    GError *error = NULL;
    reader->chunks_left = read_record(reader, batch, &error) ? reader->chunks_left - 1 : 0;
    if (error && !reader->failure)
        reader->failure = g_steal_pointer(&error);
    g_clear_error(&error);
    return true;
}

static void report_missing(const struct segment_reader *reader, GArray *events)
{
    const struct segment *segment = reader->read.segment;
    int64_t since_ns = segment->label.since_ns + reader->read.shift_ns;
    int64_t until_ns = segment->label.until_ns + reader->read.shift_ns;
    struct event loss = {since_ns, until_ns - since_ns, 1, EVENT_LOSS,
                         .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT};
    if (reader->lacks_waits)
        g_array_append_val(events, loss);
    if (!reader->failure)
        return;
    enum gap_cause cause = segment->is_deleted                      ? GAP_BEFORE_HISTORY
                           : reader->failure->code == ERROR_TOO_NEW ? GAP_NEWER_FORMAT
                                                                    : GAP_DAMAGED;
    /* The gap is at least 1 ns long, so that damage is always reported. */
    index_add_gap(events, cause,
                  (struct stretch){MIN(reader->read_until_ns, until_ns - 1), until_ns});
}

bool segment_reader_read(struct segment_reader *reader, struct batch *batch, GError **error)
{
    guint first = batch->samples->len;
    bool has_more =
        reader->fd >= 0 && (reader->read.parts ? read_from_part(reader, batch)
                                               : read_record(reader, batch, &reader->failure));
    for (guint i = first; !reader->read.segment->label.is_indexed && i < batch->samples->len; i++)
        reader->read_until_ns =
            MAX(reader->read_until_ns, g_array_index(batch->samples, struct sample, i).time_ns + 1);
    if (has_more)
        return true;
    report_missing(reader, batch->events);
    if (reader->failure)
        g_propagate_error(error, g_steal_pointer(&reader->failure));
    close_segment(reader);
    return false;
}

const struct machine *segment_reader_machine(const struct segment_reader *reader)
{
    return &reader->machine;
}
