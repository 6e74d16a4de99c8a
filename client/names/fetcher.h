/*
 * The process that downloads through libdebuginfod. It is this same executable, started under
 * another name. A process of its own can be stopped at any moment, and can finish a download after
 * the answer has been given. It loads the library itself, because linking it, and so libcurl, would
 * slow the start of every verb.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define FETCHER_NAME "profd-fetch"
#define FETCH_MAX_BYTES (UINT64_C(4) << 30)
/* A download ends, with the fetcher, after this long without a new byte. */
#define FETCH_SILENCE_S 60

enum fetch_kind {
    FETCH_DEBUG_FILE,
    FETCH_BINARY,
    FETCH_SOURCE,
};

/* These two are the packets on the fetcher's standard input, a socket. */
struct fetch_request {
    enum fetch_kind kind;
    char build_id[129];
    char source_path[PATH_MAX];
};

struct fetch_report {
    int64_t bytes;
    int64_t total_bytes; /* 0 if unknown */
    bool is_final;
    int failure;         /* in the final report: an errno, or 0 */
    char path[PATH_MAX]; /* in the final report: the file, in the library's cache */
};

/* Call this first in main(). In the fetcher, it never returns. */
void fetcher_run_if_called(const char *program_name);
