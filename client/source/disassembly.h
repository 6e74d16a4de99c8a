/* A function's machine code, with the heat and the source line of each instruction. */
#pragma once

#include "client/analysis/listing.h"

/*
 * Adds the instructions that the function has in one module to the listing. `content` is that
 * module's file, and is refused unless it has the build-id that ran. It parses a hostile file, so
 * root gives up its rights first.
 */
bool disassembly_add(struct listing *listing, const struct dictionary *dictionary, uint32_t module,
                     GBytes *content, GError **error);
