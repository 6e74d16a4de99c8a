/* Recognises the file of HotSpot or of V8 by what it exports, whatever the file is called. */
#pragma once

#include "common/runtime-id.h"
#include "worker/elf/elf-file.h"

/* Returns RUNTIME_HOTSPOT, RUNTIME_V8 or RUNTIME_NONE. */
enum runtime_id jit_file_runtime(const struct elf_file *file);

/* Returns an encoded JitSymbols. */
GBytes *jit_file_list_symbols(const struct elf_file *file, enum runtime_id runtime);
