/* Which bytes of a file to copy. Its ranges come from a worker, and are foreign input. */
#pragma once

#include "daemon/modules/files/content.h"
#include "proto/worker.pb-c.h"
#include "worker/protocol/file-part.h"

/* A file up to this size is copied whole, in about 3 ms, with no need to ask a worker. */
#define SMALL_FILE_BYTES (8u << 20)

/* Indexed by enum file_part. A part has no ranges while they are unknown or too large. */
struct copy_plan {
    struct {
        GArray *ranges; /* struct byte_range */
        uint64_t bytes; /* of memory */
    } parts[PART_DEBUG + 1];
    bool is_known;
};

/* It is known only if the file is small. */
void copy_plan_init(struct copy_plan *plan, uint64_t file_bytes);
void copy_plan_take_reply(struct copy_plan *plan, uint64_t file_bytes,
                          const Profd__WorkerReply *reply);
void copy_plan_clear(struct copy_plan *plan);
