/*
 * A segment is one stretch of history. Its bytes are in a file, or in a memfd while there is no
 * directory or the disk refuses them. The file's name holds the segment's label, which is all that
 * the index needs. So starting the daemon reads no segment, and a segment that is damaged or in a
 * newer format still has its place in time.
 *
 * The daemon records *raw* segments. Those are later rewritten as segments of the levels, each of
 * which holds a run of sequence numbers.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-id128.h>

#include "common/stream/batch.h"

/* Times count from the boot `boot_id`. */
struct segment_label {
    uint64_t sequence;    /* a missing number means a lost segment */
    uint64_t later_count; /* how many more sequence numbers it holds */
    bool is_indexed;      /* it is a level's, and not raw */
    unsigned level;       /* 0 if it is raw */
    sd_id128_t boot_id;
    int64_t epoch_ns;
    /* The period during which the daemon recorded this segment. In one run of the daemon, each
     * segment starts where the previous one ends. */
    int64_t since_ns;
    int64_t until_ns;
    /* The period that the samples and events span. It can start before `since_ns`, because a wait
     * or a region is stored when it ends. */
    int64_t earliest_ns;
    int64_t latest_ns;
    bool ended;
};

static inline uint64_t segment_label_last(const struct segment_label *label)
{
    return label->sequence + label->later_count;
}

char *segment_label_format(const struct segment_label *label);
bool segment_label_parse(const char *name, struct segment_label *label);
void segment_label_extend(struct segment_label *label, const struct batch *batch, int64_t until_ns);

/* What to add to a segment. The event loop encodes an update, and a pool thread writes it. */
struct segment_update {
    struct segment_label label; /* after the update; the archive chooses the sequence number */
    GByteArray *frames;         /* to append to the segment's file */
    uint64_t sample_count;      /* in `frames` */
};

/* The result has no frames yet. */
struct segment_update *segment_update_new(const struct segment_label *label);
void segment_update_free(struct segment_update *update);

struct segment {
    struct segment_label label;
    char *name;       /* the file's name; NULL while there is no file */
    int directory_fd; /* borrowed; -1 when there is none */
    int file_fd;      /* open only while the file grows */
    int memory_fd;    /* holds the whole segment while the file is incomplete */
    uint64_t bytes;
    uint64_t saved_bytes; /* how many of `bytes` are in the file */
    bool is_missing;      /* someone has removed the file */
    bool is_unsynced;     /* a power cut could still lose some of the file */
    bool has_failed;      /* a query could not read it all */
    bool is_kept_as_is;   /* it could not be rewritten */
    bool is_taken_alone;  /* a rewrite of it with the segments before it has failed */
    /* index_update() sets these two. */
    bool is_replaced;      /* a segment of its level has all of its content */
    bool has_coarser_copy; /* a coarser level has its content */

    unsigned reader_count;
    bool is_deleted; /* it has left the index, and lives only until its readers release it */
};

struct segment *segment_new(int directory_fd, const struct segment_label *label);
/* Returns NULL unless `name` is a segment's file. */
struct segment *segment_find(int directory_fd, const char *name);
/* If the segment has readers, only marks it as deleted. */
void segment_free(struct segment *segment);
/* Keeps the struct valid until segment_release(). A replaced segment keeps its file too. */
struct segment *segment_hold(struct segment *segment);
void segment_release(struct segment *segment);

/* Appends all of `frames` or none. If the disk refuses them, moves the segment to memory and sets
 * `disk_error`. Returns false if that fails too. */
bool segment_append(struct segment *segment, const GByteArray *frames, GError **disk_error);
/* Moves the segment from memory to its file. */
bool segment_save(struct segment *segment, GError **error);
/* True if the file that is being written has been removed, renamed, replaced or truncated. */
bool segment_has_lost_file(const struct segment *segment);
/* Moves an open or in-memory segment wholly to memory, and forgets its file. Returns false if the
 * file no longer has the segment's bytes. */
bool segment_detach_file(struct segment *segment);
/* Checks again whether an ended segment's file exists, and how large it is. */
void segment_measure_file(struct segment *segment);
/* The segment must not be in memory. */
bool segment_truncate(struct segment *segment, uint64_t bytes);
/* Marks the segment as ended, and renames its file to match its label. */
void segment_end(struct segment *segment);
void segment_delete_file(const struct segment *segment);

/* The space that the segment takes, in whole blocks. */
uint64_t segment_footprint_bytes(const struct segment *segment);

/* Returns a new file descriptor, or -1 with errno. The file offset may be shared with other
 * readers. */
int segment_open_samples(const struct segment *segment);

/* Writes all of the bytes. On failure it sets errno, and the file ends at `offset`. */
bool segment_write_at(int fd, const uint8_t *bytes, size_t size, uint64_t offset);
