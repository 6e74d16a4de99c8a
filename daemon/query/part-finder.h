/* Reads segments' indexes, to find the parts that a question needs and to say what they hold. */
#pragma once

#include "daemon/history/segment-reader.h"
#include "daemon/query/question.h"

/* The sums over one content's parts that a question needs. */
struct part_sums {
    uint64_t cost_bytes; /* stands for the time that reading takes */
    double rows;
    double weight; /* as in Index.Part */
    double squared_weights;
    bool is_thinned;
};

struct finding {
    GArray *parts[CONTENT_COUNT]; /* struct part_place, or NULL for none */
    struct part_sums sums[CONTENT_COUNT];
    bool has_index; /* if not, the whole file must be read */

    /* private; a set may be NULL while it is empty */
    bool has_pool;              /* that the selection could be about */
    bool has_chosen_name;       /* the selection chose a program by its name */
    GHashTable *ids;            /* the chosen PIDs and TIDs that it lists */
    GHashTable *labelled_names; /* of the programs that were chosen by their labels */
    GHashTable *merged_names;   /* of its POOL_OF_LABELS */
};

/* Borrows both arguments. */
struct part_finder *part_finder_new(const struct question *question, struct segment_reader *reader);
void part_finder_free(struct part_finder *finder);

/* Reads each segment's index once. The finder holds the segment, and owns the result. */
const struct finding *part_finder_find(struct part_finder *finder, struct segment *segment);
bool part_finder_has_read(const struct part_finder *finder, const struct segment *segment);

/* False if the selection asks for nothing that a pool could hide. */
bool part_finder_is_narrow(const struct part_finder *finder);
/* Returns, for each of the findings, whether some of what the selection asks for may be in its
 * pools. A process that one of them has under its PID is in no pool. */
bool *part_finder_find_hiding(const struct part_finder *finder, const GPtrArray *findings);
