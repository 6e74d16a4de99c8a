/* Decides which series a process's samples belong to. A restart must not begin a new series, so
 * nothing that a container runtime generates is part of a key. */
#pragma once

#include "common/stream/dictionary.h"

/* Each field is a string of the dictionary. */
struct series_key {
    uint32_t process;
    uint32_t service;
    uint32_t unit;      /* or none */
    uint32_t container; /* or none */
};

/* Adds the key's strings to the dictionary. `id` is a process, and `time_ns` one of its samples. */
struct series_key series_key_of(struct dictionary *dictionary, uint32_t id, int64_t time_ns);
