/* The descriptors that keep a mapped file within reach, and what it held when it was found. */
#pragma once

#include <stddef.h>

#include "daemon/symbolize/files/mapped-file.h"

/* Linkers replace a file, but cp writes into it, and the old code's last samples are yet to be
 * named. So a small file that was modified minutes ago is copied. */
#define HOLDING_COPY_MAX_BYTES (2u << 20)

/* Descriptors are -1 when absent. */
struct holding {
    int pin_fd;
    int root_fd; /* of its process, unless that is ours */
    int copy_fd;
    struct file_stamp stamp;
    uint64_t fingerprint;
};

#define HOLDING_EMPTY ((struct holding){.pin_fd = -1, .root_fd = -1, .copy_fd = -1})

/* Leaves `holding` empty when the file cannot be found. May block. */
void holding_find(struct holding *holding, const struct mapped_file *file, bool may_copy);

/* Whether it can be kept for long: it holds no mount that may go, and no product of a build, which
 * would soon be deleted. May block. */
bool holding_is_harmless(const struct holding *holding);

/* Opens for reading the content that was found, or returns -1 when that is gone. A holding with no
 * descriptors looks for the file again. May block. */
int holding_open(const struct holding *holding, const struct mapped_file *file, bool has_build_id,
                 struct file_stamp *stamp);

struct holding holding_duplicate(const struct holding *holding);
unsigned holding_count_descriptors(const struct holding *holding);
/* Keeps the stamp and the fingerprint. */
void holding_close(struct holding *holding);
