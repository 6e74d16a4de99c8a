/* The hash function for modules' file ids, and for the keys of tables and queues. */
#pragma once

#include <stdint.h>

/* Mixes `value` into the hash `id`. The result is the same in every run of the daemon. */
static inline uint64_t file_id_mix(uint64_t id, uint64_t value)
{
    id = (id ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return id ^ (id >> 29);
}
