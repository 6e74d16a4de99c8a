/* Disassembles a function, and gives each instruction its time and source line. */
#pragma once

#include "client/analysis/listing.h"
#include "client/names/namer.h"

/*
 * Adds the function's instructions in one module to the listing. The binary is
 * rejected unless its build-id matches the code that ran. The files are untrusted, so the caller
 * must drop root privileges first.
 */
bool disassembly_add(struct listing *listing, const struct dictionary *dictionary, uint32_t module,
                     const struct module_files *files, GError **error);
