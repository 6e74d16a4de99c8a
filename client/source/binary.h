/* Reads what disassembly needs from a profiled ELF file: its code, symbols and line numbers. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "client/names/namer.h"

/* Fails unless the binary is an x86-64 file with that build-id. Borrows `files`. The caller
 * prefixes error messages with the path. */
struct binary *binary_open(const struct module_files *files, const char *build_id, GError **error);
void binary_free(struct binary *binary);
DEFINE_SCOPED(binary, binary_free)

/* Converts a file offset to the address that objdump shows. Returns 0 if no segment loads the
 * offset. */
uint64_t binary_address(const struct binary *binary, uint64_t offset);
/* Returns the bytes at an address, or NULL. Reduces *size to the number of bytes available. */
const uint8_t *binary_code(const struct binary *binary, uint64_t address, size_t *size);

struct code_range {
    uint64_t address;
    uint64_t size;
};

/* Returns the name of the symbol that contains the address, and sets *range; or returns NULL. */
const char *binary_symbol(const struct binary *binary, uint64_t address, struct code_range *range);
/* Returns the name of the symbol that the dynamic linker writes to the GOT slot at that address, or
 * NULL. */
const char *binary_import(const struct binary *binary, uint64_t slot);

/*
 * Returns the source line of `address` within one function, and sets *path. With inlining, several
 * functions contain an address: this chooses the one that is defined at `defined_line`, or the
 * outermost if that is 0. Returns 0 if the address is not in that function, or has no line.
 */
uint32_t binary_line(struct binary *binary, uint64_t address, uint32_t defined_line,
                     const char **path);
