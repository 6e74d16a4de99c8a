/*
 * Finds the module for a mapping of a file. A mapping names only an inode, whose content can
 * change. So the file is "inspected": a job finds it and reads its attributes and first page. The
 * file's change time then shows which mappings had that content.
 *
 * A file on the daemon's own root (see own-root.h) is inspected when it is first mapped, and
 * afterwards checked through its path fd. Any other file is not touched until a sample needs it.
 * Until then its mappings have a placeholder module.
 */
#pragma once

#include "daemon/modules/files/file-module.h"

struct file_table *file_table_new(struct module_set *set, struct file_modules *files,
                                  struct blocking_pool *pool);
/* The modules must have been freed first. */
void file_table_free(struct file_table *table);

/* Returns a new reference. Sets `read_within_ms` to how soon the mapping's samples should be read
 * so that the file is still there, or to 0 if there is no hurry. */
struct module *file_table_map(struct file_table *table, const struct mapped_file *mapping,
                              unsigned *read_within_ms);

/* Implements symbolizer_identify() for a placeholder. */
struct identification file_table_identify(struct module *placeholder,
                                          const struct file_mapper *mapper);
