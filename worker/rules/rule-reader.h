/* Finds the unwind rules for a file's addresses: in Go's table, in CFI, or by reading the code. */
#pragma once

#include "proto/rules.pb-c.h"
#include "worker/elf/elf-file.h"
#include "worker/protocol/debug-file.h"

/* Borrows `file` and `context`. It reads nothing until the first lookup. */
struct rule_reader *rule_reader_new(struct elf_file *file, debug_file_finder *find, void *context);
void rule_reader_free(struct rule_reader *reader);
DEFINE_SCOPED(rule_reader, rule_reader_free)

/* Returns rules that cover all of `offsets`, and often the code around them. An offset whose caller
 * cannot be found gets a STOP rule. The result is valid until the next call. */
const Profd__Rules *rule_reader_read(struct rule_reader *reader, const uint64_t *offsets,
                                     size_t count);
