#include "tests/unit/capture/records.h"

#include <string.h>

static void put_filler(GByteArray *record, size_t size, uint8_t fill)
{
    g_byte_array_set_size(record, record->len + size);
    memset(record->data + record->len - size, fill, size);
}

GByteArray *record_begin(uint32_t type, uint16_t misc)
{
    return PUT(g_byte_array_new(), struct perf_event_header, {type, misc, 0});
}

void record_put_string(GByteArray *record, const char *text)
{
    g_byte_array_append(record, (const uint8_t *)text, strlen(text) + 1);
    put_filler(record, -record->len % 8, 0);
}

GByteArray *record_end(GByteArray *record)
{
    put_filler(record, -record->len % 8, 0);
    ((struct perf_event_header *)record->data)->size = record->len;
    return record;
}

GByteArray *record_end_at(GByteArray *record, int64_t time_ns)
{
    return record_end(PUT(record, int64_t, time_ns));
}

GByteArray *record_of_bpf(enum capture_kind kind, int64_t tick_ns, uint64_t address, size_t size,
                          uint8_t fill)
{
    struct capture_record capture = {
        .kind = kind,
        .stack_bytes = size,
        .stack_address = address,
        .tick_ns = tick_ns,
        .weight_ns = RECORD_WEIGHT_NS,
        .stolen_ns = RECORD_STOLEN_NS,
        .flags = CAPTURE_HAS_USER_STACK,
        .runtime_kind = RECORD_RUNTIME_KIND,
        .runtime_bytes = kind == CAPTURE_PART ? 0 : sizeof RECORD_RUNTIME_SECTION,
        .registers[REGISTER_IP] = 0x401000,
        .task = {.pid = RECORD_PID, .tid = RECORD_TID},
    };
    memset(capture.task.thread_name, 'x', CAPTURE_NAME_BYTES);
    GByteArray *record = record_begin(PERF_RECORD_SAMPLE, 0);
    PUT(record, uint64_t, tick_ns, 3, PERF_CONTEXT_KERNEL, 0xffffffff81000100, 0xffffffff81000200);
    PUT(record, uint32_t, sizeof capture + size + capture.runtime_bytes);
    PUT(record, struct capture_record, capture);
    put_filler(record, size, fill);
    g_byte_array_append(record, (const uint8_t *)RECORD_RUNTIME_SECTION, capture.runtime_bytes);
    return record_end(record);
}
