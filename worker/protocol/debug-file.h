/* A worker cannot open files, so it asks its parent for the separate debug files that it needs. */
#pragma once

#include <glib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

enum debug_file_kind {
    DEBUG_FILE_BY_BUILD_ID, /* `name` is the build-id, in hexadecimal */
    DEBUG_FILE_BY_LINK,     /* `name` is from .gnu_debuglink */
    DEBUG_FILE_BY_PATH,     /* `name` is from .gnu_debugaltlink or .debug_sup */
    /* Split DWARF. Without these files, a module still has its lines. */
    DEBUG_FILE_PACKAGE, /* the module's .dwp file; `name` is empty */
    /* `name` is the path at which the compiler wrote a .dwo file. The worker copies what it needs
     * and closes the file at once. It may ask for thousands of them, and for one several times. */
    DEBUG_FILE_SPLIT_UNIT,
    DEBUG_FILE_KIND_COUNT,
};

/* Returns a descriptor of candidate number `index`, counted from 0, or -1 when there are no more
 * candidates. The caller owns the descriptor, and checks by an id or a CRC that it is the right
 * file. */
typedef int debug_file_finder(void *context, enum debug_file_kind kind, const char *name,
                              unsigned index);

/* Lists the paths at which the parent looks, in order. `name` comes from an untrusted module, so a
 * path may point anywhere. */
GPtrArray *debug_file_list_paths(enum debug_file_kind kind, const char *name,
                                 const char *module_path);
