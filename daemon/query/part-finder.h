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
    /* It has pools that could be hiding a chosen id, or a chosen label. */
    bool may_hide_ids;
    GHashTable *merged_names; /* the names of its POOL_OF_LABELS, or NULL */
};

/* Borrows both arguments. */
struct part_finder *part_finder_new(const struct question *question, struct segment_reader *reader);
void part_finder_free(struct part_finder *finder);

/* Reads each segment's index once. The segment must live as long as the finder, and so does the
 * result. */
const struct finding *part_finder_find(struct part_finder *finder, const struct segment *segment);

/* True if some of what the selection asks for may be in the segment's pools. The answer depends on
 * the other segments that have been looked at: a process that one has under its PID is in no pool.
 */
bool part_finder_may_hide(const struct part_finder *finder, const struct finding *finding);
