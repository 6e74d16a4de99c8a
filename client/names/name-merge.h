/* Puts a worker's answer into a profile, where it is better than the name that the profile has. */
#pragma once

#include "client/model/profile.h"
#include "proto/worker.pb-c.h"

struct name_answer {
    const Profd__WorkerSymbolInfo *symbol_info; /* not yet checked */
    uint64_t address;                           /* the one that was asked about */
    bool had_dwarf;                             /* the worker was reading DWARF */
};

bool name_has_lines(const Profd__WorkerSymbolInfo *symbol_info);

/* Returns true if the location's name changed. */
bool name_merge(struct profile *profile, uint32_t location, const struct name_answer *answer);
