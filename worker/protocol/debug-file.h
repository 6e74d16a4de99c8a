/* A worker has no file system, so it asks the daemon for the files that its debug data names. */
#pragma once

enum debug_file_kind {
    DEBUG_FILE_BY_BUILD_ID, /* `name` is the build-id, in hexadecimal */
    DEBUG_FILE_BY_LINK,     /* `name` is from .gnu_debuglink */
    DEBUG_FILE_BY_PATH,     /* `name` is from .gnu_debugaltlink */
};

/*
 * Returns a descriptor, which the caller then owns, of candidate number `index` (from 0), or -1
 * when there are no more. The caller checks that it is the right file, by build-id or CRC.
 */
typedef int debug_file_finder(void *context, enum debug_file_kind kind, const char *name,
                              unsigned index);
