/*
 * Improves a profile's names after the fact, from binaries and debug files that the daemon did not
 * have or could not afford to read. Sandboxed workers parse the files. docs/architecture.md has the
 * design, and docs/security.md the rules of trust.
 */
#pragma once

#include "client/model/profile.h"
#include "common/selection.h"

#define NAMER_READ_LIMIT_S 60
#define NAMER_DOWNLOAD_LIMIT_S 10

enum namer_use {
    NAMER_FOR_ONE_ANSWER, /* Ctrl-C skips what is being waited for */
    /* These two are asked again and again, and keep a few workers. Signals stay the caller's. */
    NAMER_FOR_SERVICE,
    NAMER_FOR_SCREEN, /* hardly waits for downloads */
};

/* No text is escaped. */
struct namer_listener {
    void (*warn)(void *context, const char *text); /* gets each warning once */
    void (*note)(void *context, const char *text);
    void (*show_progress)(void *context, const char *text); /* NULL erases it */
    void *context;
};

/* `debug_dirs` (char *) is borrowed. `urls` is as in DEBUGINFOD_URLS, and may be NULL. This does no
 * I/O yet. */
struct namer *namer_new(enum namer_use use, const GPtrArray *debug_dirs, const char *urls,
                        struct namer_listener listener);
void namer_free(struct namer *namer);
DEFINE_SCOPED(namer, namer_free)

void namer_hand_over(struct namer *namer, enum namer_use use, struct namer_listener listener);

/* Improves what the selected threads ran, or all of them if `selection` is NULL. Returns true if a
 * name changed, which invalidates the profile's views. */
bool namer_improve(struct namer *namer, struct profile *profile, const struct selection *selection);

bool namer_has_servers(const struct namer *namer);
/* True if asking again soon may give more, because a download is under way. */
bool namer_is_downloading(const struct namer *namer);

/* Returns the servers' copy of one of the module's source files, or NULL. */
GBytes *namer_download_source(struct namer *namer, const struct profile *profile, uint32_t module,
                              const char *path, size_t max_bytes);

/* Either may be NULL. */
struct module_files {
    GBytes *binary;
    GBytes *debug_file;
};
void module_files_clear(struct module_files *files);

/* Maps the files that have the module's code, and its DWARF. `runner_uids` are those who ran it. */
struct module_files namer_map_files(struct namer *namer, const struct profile *profile,
                                    uint32_t module, const GArray *runner_uids);
