/* Writes a stretch of the invented machine's history into a state directory, and runs the daemon's
 * own rewrites as they become due. */
#pragma once

#include "daemon/history/archive.h"
#include "daemon/history/segment-writer.h"
#include "tests/bench/history/tally.h"

/* The machine boots at midnight, so cells lie alike in its own time and in Unix time. */
struct invented_machine {
    struct segment_facts facts;
    int64_t epoch_ns;
    int64_t since_ns; /* the start of history; each minute from here on has one sequence number */
};

struct recording {
    const struct invented_machine *machine;
    const char *directory;
    int directory_fd;
    struct archive *archive;
    GPtrArray *tallies; /* struct tally */
    int64_t rewrite_cpu_ns;
};

/* Writes every sample into raw segments of a minute, as the daemon does. The last one stays raw. */
bool recording_add_detail(struct recording *recording, struct stretch time, GError **error);
/* Writes segments of `level` from samples that are drawn at its rate. */
bool recording_add_drawn(struct recording *recording, struct stretch time, unsigned level,
                         GError **error);
/* Runs all the rewrites that are due at `now_ns`. */
bool recording_rewrite(struct recording *recording, int64_t now_ns, GError **error);
