/* Plans which bytes of a file to copy. The ranges come from a worker, so they are untrusted. */
#pragma once

#include "daemon/modules/files/content.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/file-part.h"

/* A file up to this size is copied whole, without asking a worker. That takes about 3 ms. */
#define SMALL_FILE_BYTES (8u << 20)

/* `parts` is indexed by enum file_part. A part has no ranges if they are unknown or too large. */
struct copy_plan {
    struct {
        GArray *ranges; /* struct byte_range */
        uint64_t bytes; /* the memory that a copy takes */
    } parts[PART_DEBUG + 1];
    bool is_known;
};

/* `image` is the part of the file that the module is. The plan for a small one is known at once. A
 * large one's comes with a worker's reply. */
void copy_plan_init(struct copy_plan *plan, struct byte_range image);
void copy_plan_take_reply(struct copy_plan *plan, uint64_t file_bytes,
                          const Profd__WorkerReply *reply);
void copy_plan_clear(struct copy_plan *plan);
