/*
 * One stretch of history and where its bytes are: in a file, or in a memfd while there is no
 * directory or the disk refuses them. A file's name says all that the index needs, so starting
 * reads no segment, and one that is damaged or of a newer format still has its place in time.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <systemd/sd-id128.h>

#include "common/stream/detail.h"

/* Times count from the boot `boot_id`. */
struct segment_label {
    uint64_t sequence; /* a hole in these is a segment that was lost */
    sd_id128_t boot_id;
    int64_t epoch_ns;
    /* What it was recorded for. One run's segments adjoin. */
    int64_t since_ns;
    int64_t until_ns;
    /* What its contents reach: a wait or a region is stored when it ends. */
    int64_t earliest_ns;
    int64_t latest_ns;
    bool ended;
};

char *segment_label_format(const struct segment_label *label);
bool segment_label_parse(const char *name, struct segment_label *label);
void segment_label_extend(struct segment_label *label, const struct batch *batch, int64_t until_ns);

/* What to add to a segment. The event loop encodes an update, and a pool thread writes it. */
struct segment_update {
    struct segment_label label; /* after the update; the archive chooses the sequence number */
    GByteArray *frames;         /* to append to the segment's file */
    uint64_t sample_count;      /* in `frames` */
    /* Whole files, or NULL. Only the update that ends a segment can have them. */
    GByteArray *outline;
    GByteArray *totals;
};

/* The result has no frames yet. */
struct segment_update *segment_update_new(const struct segment_label *label);
void segment_update_free(struct segment_update *update);
uint64_t segment_update_bytes(const struct segment_update *update);

struct segment {
    struct segment_label label;
    char *name;       /* of its file; NULL while it has none */
    int directory_fd; /* borrowed; -1 when there is none */
    int file_fd;      /* open only while the file grows */
    int memory_fd;    /* holds every byte while the file does not */
    uint64_t bytes;
    uint64_t saved_bytes;   /* in the file */
    uint64_t outline_bytes; /* 0 when it has no outline */
    uint64_t totals_bytes;  /* of the briefer outline, for DETAIL_TOTALS; or 0 */
    bool is_missing;        /* someone has taken its file away */
    bool fault_logged;
};

struct segment *segment_new(int directory_fd, const struct segment_label *label);
/* NULL unless `name` is a segment's file. */
struct segment *segment_find(int directory_fd, const char *name);
void segment_free(struct segment *segment);

/* Adds all of `frames` or none. `disk_error` is set when they went to memory for the disk's fault;
 * the result is false when memory refused them too. */
bool segment_append(struct segment *segment, const GByteArray *frames, GError **disk_error);
/* Moves it from memory to its file. */
bool segment_save(struct segment *segment, GError **error);
/* Whether the file that it is writing has been removed, renamed, replaced or cut short. */
bool segment_has_lost_file(const struct segment *segment);
/* Moves one that is open or in memory wholly to memory, and forgets its file. False when the file
 * no longer has its bytes. */
bool segment_detach_file(struct segment *segment);
/* Looks again at which of an ended segment's files there are, and at their sizes. */
void segment_measure_files(struct segment *segment);
/* For one that is in its file. */
bool segment_truncate(struct segment *segment, uint64_t bytes);
/* Marks it as ended, and gives its file the name of its label. */
void segment_end(struct segment *segment);
/* Failure costs only time, since readers can make an outline from the samples. */
void segment_add_outline(struct segment *segment, enum detail detail, const GByteArray *frames);
void segment_delete_files(const struct segment *segment);

/* What it takes up, in whole blocks. */
uint64_t segment_footprint_bytes(const struct segment *segment);

/* A new descriptor, whose position may be shared with others; -1 with errno on failure. */
int segment_open_samples(const struct segment *segment);
int segment_open_outline(const struct segment *segment, enum detail detail);
