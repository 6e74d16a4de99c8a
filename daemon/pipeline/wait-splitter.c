#include "daemon/pipeline/wait-splitter.h"

#include "daemon/pipeline/open-batch.h"

/* These bound the work for a thread that waits while its process is suspended again and again. The
 * first EXACT_PARTS parts end exactly at a suspend or resume. The rest of the wait is cut into
 * SLICES equal slices. Each slice takes the state at a random instant in it, so that a periodic
 * program cannot bias the result. */
#define EXACT_PARTS 64
#define SLICES 64

static void add_part(struct sample wait, int64_t since_ns, int64_t until_ns, bool is_suspended,
                     GArray *parts)
{
    int64_t start_ns = wait.time_ns;
    wait.flags |= is_suspended ? SAMPLE_SUSPENDED : 0;
    if (wait_clip(&wait, start_ns + round_to_us(since_ns - start_ns),
                  start_ns + round_to_us(until_ns - start_ns)))
        g_array_append_val(parts, wait);
}

void wait_split(struct sample wait, GArray *parts, suspension_test *test, void *context)
{
    int64_t end_ns = wait.time_ns + sample_extent_ns(&wait);
    int64_t at_ns = wait.time_ns;
    int64_t part_since_ns = at_ns;
    bool was_suspended = false;
    for (int left = EXACT_PARTS + SLICES; left > 0 && at_ns < end_ns; left--) {
        int64_t slice_ns = (end_ns - at_ns) / left;
        int64_t until_ns = at_ns + slice_ns;
        bool is_suspended =
            left > SLICES ? test(context, wait.thread, at_ns, &until_ns)
                          : test(context, wait.thread,
                                 at_ns + (int64_t)(g_random_double() * (double)slice_ns), NULL);
        if (is_suspended != was_suspended) {
            add_part(wait, part_since_ns, at_ns, was_suspended, parts);
            part_since_ns = at_ns;
            was_suspended = is_suspended;
        }
        at_ns = MIN(until_ns, end_ns);
    }
    add_part(wait, part_since_ns, end_ns, was_suspended, parts);
}
