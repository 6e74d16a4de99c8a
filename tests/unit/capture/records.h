/* Builds records as the kernel lays them out in a ring. */
#pragma once

#include <glib.h>

#include "daemon/capture/decoder.h"

#define RECORD_PID 41
#define RECORD_TID 42
#define RECORD_WEIGHT_NS 1001000
#define RECORD_STOLEN_NS 250000
/* Of a kind that no runtime has: the capture layer must pass it on all the same. */
#define RECORD_RUNTIME_KIND 77
#define RECORD_RUNTIME_SECTION "section"

#define PUT(record, type, ...) \
    g_byte_array_append(record, (const void *)(type[]){__VA_ARGS__}, sizeof(type[]){__VA_ARGS__})

GByteArray *record_begin(uint32_t type, uint16_t misc);
void record_put_string(GByteArray *record, const char *text);
/* Pads the record and sets its size. */
GByteArray *record_end(GByteArray *record);
/* For all but samples, whose time comes first. */
GByteArray *record_end_at(GByteArray *record, int64_t time_ns);

/* A part or a sample from BPF, with two kernel frames and `size` stack bytes that are all `fill`.
 */
GByteArray *record_of_bpf(enum capture_kind kind, int64_t tick_ns, uint64_t address, size_t size,
                          uint8_t fill);
