/* Who started whom, and when. A stream has many entries for a process, and tells its events again
 * and again; here each process has one life. */
#pragma once

#include "client/model/view.h"

/* Moments are 0 when unknown. Names are raw bytes, which live as long as the profile. */
struct life_exec {
    const char *name;
    int64_t time_ns;
};

/* A file that several of a process's programs had is told of the last of them. */
struct life_library {
    const char *path;
    int64_t loaded_ns; /* unknown when it was inherited, or there before profd looked */
    int64_t first_sample_ns;
    bool is_late; /* it came well after its program had started: a plugin, say */
};

struct life {
    uint32_t pid;
    const char *name; /* its last */
    int64_t start_ns;
    int64_t end_ns;
    struct life *parent; /* or NULL */
    GArray *execs;       /* struct life_exec, by time */
    GArray *libraries;   /* struct life_library, by load */
    bool is_chosen;      /* by the filters, and not listed merely as an ancestor */
    /* What the filters let through. */
    int64_t cpu_ns;
    int64_t off_cpu_ns;

    /* Its place in `family`. */
    uint32_t depth;
    struct life *first_child;
    struct life *next_sibling; /* by start */

    /* private */
    uint32_t first_entry;
    bool is_listed;
};

struct lineage {
    /* struct life, depth first: the processes that the view is about, and all their ancestors. */
    GPtrArray *family;

    /* private */
    GPtrArray *lives;
    struct life **by_entry;
};

/* Borrows the view's profile. */
struct lineage *lineage_new(const struct view *view);
void lineage_free(struct lineage *lineage);
DEFINE_SCOPED(lineage, lineage_free)

/* The life of one of the dictionary's processes. Id 0 has one with no name. */
const struct life *lineage_life(const struct lineage *lineage, uint32_t process);

/* Whether the filters choose whole processes, so that they can do without threads and stacks. */
bool filters_choose_processes_only(const struct filters *filters);
