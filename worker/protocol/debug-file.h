/* A worker cannot open files, so it asks its parent for the separate debug files that it needs. */
#pragma once

#include <glib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum debug_file_kind {
    DEBUG_FILE_BY_BUILD_ID, /* `name` is the build-id, in hexadecimal */
    DEBUG_FILE_BY_LINK,     /* `name` is from .gnu_debuglink */
    DEBUG_FILE_BY_PATH,     /* `name` is from .gnu_debugaltlink */
};

/* Returns a descriptor of candidate number `index`, counted from 0, or -1 when there are no more
 * candidates. The caller owns the descriptor, and checks by build-id or CRC that it is the right
 * file. */
typedef int debug_file_finder(void *context, enum debug_file_kind kind, const char *name,
                              unsigned index);

/* Lists the paths at which the parent looks, in order. `name` comes from an untrusted module, so a
 * path may point anywhere. */
GPtrArray *debug_file_list_paths(enum debug_file_kind kind, const char *name,
                                 const char *module_path);
