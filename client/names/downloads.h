/*
 * Gets files from debuginfod servers, one at a time, within an allowance of waiting. A download
 * that outlasts the allowance goes on: for a later call, or in the background for a later command.
 * Until it ends, no other download from those servers starts.
 */
#pragma once

#include "client/names/cache-folder.h"
#include "client/names/fetcher.h"
#include "client/names/waiter.h"

#define DOWNLOADS_ERROR (downloads_error_quark())
GQuark downloads_error_quark(void);

enum download_error {
    DOWNLOAD_MISSING, /* libdebuginfod also reports most HTTP errors this way */
    DOWNLOAD_FAILED,
    DOWNLOAD_UNFINISHED, /* this download or an earlier one is still under way */
    DOWNLOAD_STOPPED,    /* by the user, who needs no warning */
};

struct download {
    enum fetch_kind kind;
    const char *build_id;
    const char *source_path; /* for FETCH_SOURCE */
    const char *title;       /* for messages: "the debug file of postgres" */
};

/* `urls` is as in DEBUGINFOD_URLS. Borrows the other arguments. */
struct downloads *downloads_new(const char *urls, struct cache_folder *cache,
                                struct waiter *waiter);
void downloads_free(struct downloads *downloads);

/* Lets later calls wait this long in all. */
void downloads_allow(struct downloads *downloads, int64_t wait_ns);

/* Returns the path of a file that has been downloaded, or NULL. The caller frees it. */
char *downloads_find(struct downloads *downloads, const struct download *wanted);

/* Downloads the file, for downloads_find(). Sets *bytes to its size. */
bool downloads_get(struct downloads *downloads, const struct download *wanted, uint64_t *bytes,
                   GError **error);

/* Deletes a file that turned out to be wrong, so that a later command downloads it again. */
void downloads_discard(struct downloads *downloads, const struct download *wanted);

/* Forgets which files the servers lacked, or failed to send. */
void downloads_forget_failures(struct downloads *downloads);
