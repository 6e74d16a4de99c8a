/* Disassembles a function, and gives each instruction its time and source line. */
#pragma once

#include "client/analysis/listing.h"

/*
 * Adds the function's instructions in one module to the listing. `content` is the module's file; it
 * is rejected unless its build-id matches the code that ran. The file is untrusted, so the caller
 * must drop root privileges first.
 */
bool disassembly_add(struct listing *listing, const struct dictionary *dictionary, uint32_t module,
                     GBytes *content, GError **error);
