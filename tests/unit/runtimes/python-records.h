/* Builds what BPF sends about Python. */
#pragma once

#include <glib.h>

#include "daemon/capture/bpf/python/records.h"
#include "daemon/capture/kernel-event.h"

#define PYTHON_START_NS 1000

/* The index in python_layouts of that version, with a GIL. */
unsigned python_layout_index(unsigned minor);

/* A function on lines 10 and 11 of /app/shop.py, in the format of 3.12. Its name is Latin-1. */
GByteArray *python_code_record(uint64_t id, const char *name);
/* The event borrows `record`. */
struct kernel_event python_code_event(const GByteArray *record, uint32_t pid, uint32_t uid);
