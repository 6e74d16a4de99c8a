#include "tests/unit/runtimes/python-records.h"

#include "common/runtime-id.h"
#include "daemon/capture/bpf/python/layout-table.h"

#define FILE_NAME "/app/shop.py"
#define LINES "\x80\x00\xd8\x04\x05"

unsigned python_layout_index(unsigned minor)
{
    unsigned index = 0;
    while (python_layouts[index].minor != minor)
        index++;
    return index;
}

GByteArray *python_code_record(uint64_t id, const char *name)
{
    struct python_code_record header = {
        .id = id,
        .layout = python_layout_index(12),
        .flags = 1,
        .first_line = 10,
        .name = {strlen(name), 1},
        .file = {strlen(FILE_NAME), 1},
        .lines = {sizeof LINES - 1, 1},
    };
    GByteArray *record = g_byte_array_new();
    g_byte_array_append(record, (const uint8_t *)&header, sizeof header);
    g_byte_array_append(record, (const uint8_t *)name, strlen(name));
    return g_byte_array_append(record, (const uint8_t *)FILE_NAME LINES,
                               sizeof FILE_NAME LINES - 1);
}

struct kernel_event python_code_event(const GByteArray *record, uint32_t pid, uint32_t uid)
{
    return (struct kernel_event){
        .kind = KERNEL_EVENT_RUNTIME_DATA,
        .pid = pid,
        .runtime_data = {{RUNTIME_PYTHON, record->len, record->data}, PYTHON_START_NS, uid},
    };
}
