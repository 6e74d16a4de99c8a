/*
 * Tells which module a mapping is of. A mapping names only an inode, whose content can change, so
 * the file must be looked at: its change time shows which mappings were of that content.
 *
 * A file on our own root is looked at when it is first mapped, and then checked through its path
 * fd. Any other is not touched until a sample needs it. Until then its mappings have a placeholder.
 */
#pragma once

#include "daemon/modules/files/file-module.h"

struct file_table *file_table_new(struct module_set *set, struct file_modules *files,
                                  struct blocking_pool *pool);
/* After its modules. */
void file_table_free(struct file_table *table);

/* Returns a new reference. `read_within_ms` is set to how soon samples of the mapping should be
 * read, while its file is still there, or to 0. */
struct module *file_table_map(struct file_table *table, const struct mapped_file *mapping,
                              unsigned *read_within_ms);

/* As symbolizer_identify(). */
struct identification file_table_identify(struct module *placeholder,
                                          const struct file_mapper *mapper);
