/* The hash behind modules' file ids and the keys of tables. */
#pragma once

#include <stdint.h>

/* Folds `value` into a hash that is the same in every run. */
static inline uint64_t file_id_mix(uint64_t id, uint64_t value)
{
    id = (id ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return id ^ (id >> 29);
}
