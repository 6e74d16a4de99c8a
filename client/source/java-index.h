/* Lists the JVM's source files under a folder, because a project keeps them in any number of source
 * roots, such as billing/src/main/java. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The search goes level by level, and stops at either limit. */
#define JAVA_INDEX_MAX_ENTRIES 500000
#define JAVA_INDEX_TIMEOUT_S 3

/* Leaves out hidden folders, node_modules, links to folders, and other file systems. With
 * `only_project`, the index is empty unless the folder has `src`, `.git` or a build tool's file. */
struct java_index *java_index_new(const char *folder, bool only_project);
void java_index_free(struct java_index *index);

/* Returns the paths (char *) of the files with this base name, the least deep first, or NULL. */
const GPtrArray *java_index_find(const struct java_index *index, const char *name);

/* True if the search stopped at a limit. */
bool java_index_is_cut_short(const struct java_index *index);
