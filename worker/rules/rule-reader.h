/* Reads unwind rules from a file's CFI, lazily, by address. */
#pragma once

#include "proto/rules.pb-c.h"
#include "worker/elf/elf-file.h"
#include "worker/protocol/debug-file.h"

/* Borrows `file` and `context`. Cheap: it reads nothing yet. */
struct rule_reader *rule_reader_new(struct elf_file *file, debug_file_finder *find, void *context);
void rule_reader_free(struct rule_reader *reader);
DEFINE_SCOPED(rule_reader, rule_reader_free)

/* Rules that cover every one of `offsets`, if only to say that there is no CFI, and often their
 * neighbours. Valid until the next call. */
const Profd__Rules *rule_reader_read(struct rule_reader *reader, const uint64_t *offsets,
                                     size_t count);
