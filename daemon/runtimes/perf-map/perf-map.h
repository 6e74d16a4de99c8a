/*
 * The text in which a runtime names its generated code: lines of "START SIZE NAME", the numbers in
 * hexadecimal. A map grows without end, so none of it is kept: it is scanned for given addresses.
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
    uint64_t line_count; /* of those that have */
    uint64_t line_end;   /* where in the map the last of them ends */
};

/*
 * Scans the whole lines in `text`, which is at `position` in the map, skipping malformed ones, and
 * returns the bytes that they took. After much work it leaves the rest for another call. `matches`
 * is sorted by address. A later line overrides an earlier one, as code is moved and freed.
 */
size_t perf_map_scan(const char *text, size_t size, uint64_t position,
                     struct perf_map_match *matches, size_t count);
