#include "daemon/modules/files/copy-plan.h"

#define COPY_MAX_BYTES (80u << 20)
/* A copy that includes DWARF has a lower limit: source lines matter less than rules and symbols. */
#define DEBUG_COPY_MAX_BYTES (48u << 20)

/* Takes ownership of `ranges`. */
static void set_part(struct copy_plan *plan, enum file_part part, GArray *ranges,
                     uint64_t file_bytes)
{
    uint64_t bytes = content_normalize_ranges(ranges, file_bytes);
    plan->is_known = true;
    plan->parts[part].ranges = ranges;
    plan->parts[part].bytes = bytes;
    if (bytes == 0 || bytes > (part == PART_DEBUG ? DEBUG_COPY_MAX_BYTES : COPY_MAX_BYTES))
        g_clear_pointer(&plan->parts[part].ranges, g_array_unref);
}

static GArray *ranges_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct byte_range));
}

void copy_plan_init(struct copy_plan *plan, struct byte_range image)
{
    *plan = (struct copy_plan){0};
    if (image.end - image.start <= SMALL_FILE_BYTES)
        set_part(plan, PART_DEBUG, g_array_append_val(ranges_new(), image), image.end);
}

void copy_plan_take_reply(struct copy_plan *plan, uint64_t file_bytes,
                          const Profd__WorkerReply *reply)
{
    if (plan->is_known || reply->n_ranges == 0 || reply->n_ranges > PART_RANGES_MAX)
        return;
    for (enum file_part part = PART_SYMBOLS; part <= PART_DEBUG; part++) {
        GArray *ranges = ranges_new();
        for (size_t i = 0; i < reply->n_ranges; i++) {
            const Profd__WorkerRange *listed = reply->ranges[i];
            struct byte_range range = {listed->offset,
                                       listed->offset + MIN(listed->size, file_bytes)};
            if (listed->part <= part && listed->offset < file_bytes)
                g_array_append_val(ranges, range);
        }
        set_part(plan, part, ranges, file_bytes);
    }
}

void copy_plan_clear(struct copy_plan *plan)
{
    for (enum file_part part = PART_SYMBOLS; part <= PART_DEBUG; part++)
        g_clear_pointer(&plan->parts[part].ranges, g_array_unref);
}
