/* What disassembly needs from a profiled ELF file: its code, symbols and lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/scoped.h"

/* Fails unless `content` is x86-64 code with that build-id. Messages leave out the path. */
struct binary *binary_open(GBytes *content, const char *build_id, GError **error);
void binary_free(struct binary *binary);
DEFINE_SCOPED(binary, binary_free)

/* The address of an offset in the file, as objdump shows it; 0 when it is not loaded. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);
/* The bytes at an address, or NULL. It lowers *size to what there is. */
const uint8_t *binary_code(const struct binary *binary, uint64_t address, size_t *size);

struct code_range {
    uint64_t address;
    uint64_t size;
};

/* The name of the symbol that covers an address, or NULL. */
const char *binary_symbol(const struct binary *binary, uint64_t address, struct code_range *range);
/* The name of what the dynamic linker puts in the slot at that address, or NULL. */
const char *binary_import(const struct binary *binary, uint64_t slot);

/*
 * The line, at an address, of the function that is defined at `defined_line`, or of the outermost
 * one when that is 0. It is 0 when the code there is not that function's, or nothing is known.
 */
uint32_t binary_line(struct binary *binary, uint64_t address, uint32_t defined_line,
                     const char **path);
