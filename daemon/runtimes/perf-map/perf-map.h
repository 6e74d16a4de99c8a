/*
 * Parses a perf map, the text file in which a runtime lists its JIT code. Each line is
 * "START SIZE NAME", with the numbers in hexadecimal. A map can grow without limit, so it is not
 * kept in memory: each scan looks only for the addresses that the caller gives.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PERF_MAP_NAME_MAX_BYTES 1024

struct perf_map_match {
    uint64_t address;
    uint64_t start;
    uint64_t size;
    char *name;          /* NULL while no line has covered the address; the caller frees it */
    uint64_t line_count; /* how many lines cover the address */
    uint64_t line_end;   /* the offset in the map at which the last such line ends */
};

/*
 * Scans the complete lines in `text`, which is at offset `position` in the map, and skips malformed
 * lines. Returns the number of bytes consumed. The work of one call is bounded, so the caller must
 * call again with the rest. `matches` must be sorted by address. A later line overrides an earlier
 * one, because runtimes move and free code.
 */
size_t perf_map_scan(const char *text, size_t size, uint64_t position,
                     struct perf_map_match *matches, size_t count);
