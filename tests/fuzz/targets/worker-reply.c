/* Fuzzes the daemon's handling of replies from a compromised worker. Each location must be either
 * answered or still queued, an answer must be within its limits, and only a result with lines may
 * replace an earlier answer. */
#include <string.h>

#include "common/stream/framing.h"
#include "daemon/modules/files/copy-plan.h"
#include "daemon/modules/workers/worker-reply.h"
#include "tests/fuzz/support/rules.h"
#include "tests/fuzz/support/target.h"

#define LOCATION_COUNT 16
#define LOCATION_STEP_BYTES 7
#define ASKED_MAX 3
#define FILE_BYTES 100000001

static void on_wanted(void *, struct module *, enum need)
{
}

static void on_progress(void *)
{
}

static void check_string(const char *text)
{
    g_assert_true(!text || (*text && strlen(text) <= STRING_MAX_BYTES));
}

static void check_symbol_info(const struct symbol_info *symbol_info)
{
    g_assert_true(symbol_info->count >= 1 && symbol_info->count <= INLINE_MAX_DEPTH);
    for (size_t i = 0; i < symbol_info->count; i++) {
        check_string(symbol_info->frames[i].file);
        check_string(symbol_info->frames[i].function->name);
        check_string(symbol_info->frames[i].function->file);
        g_assert_cmpuint(symbol_info->frames[i].function->debug_info, <, DEBUG_INFO_COUNT);
    }
}

static bool is_queued(const struct location *location, enum need need)
{
    return g_ptr_array_find(location->module->pending[need].locations, location, NULL);
}

/* `before` has each location as it was after the previous reply. */
static void check_locations(struct module *module, struct location *before)
{
    for (size_t i = 0; i < LOCATION_COUNT; i++) {
        const struct location *location = module_location(module, i * LOCATION_STEP_BYTES);
        g_assert_true(!location->rule == is_queued(location, NEED_RULE));
        g_assert_true(!location->symbol_info == is_queued(location, NEED_NAME));
        g_assert_true(!before[i].rule || before[i].rule == location->rule);
        g_assert_true(location->awaits_lines == is_queued(location, NEED_LINES));
        g_assert_true(!before[i].symbol_info || before[i].awaits_lines ||
                      before[i].symbol_info == location->symbol_info);
        if (location->symbol_info)
            check_symbol_info(location->symbol_info);
        before[i] = *location;
    }
    const char *build_id = module->description.build_id;
    g_assert_true(!build_id || !build_id[strspn(build_id, "0123456789abcdef")]);
}

/* A planned copy must use no more memory than it is charged for, and no bytes outside the file. */
static void check_plan(const Profd__WorkerReply *reply)
{
    struct copy_plan plan;
    copy_plan_init(&plan, (struct byte_range){0, FILE_BYTES});
    copy_plan_take_reply(&plan, FILE_BYTES, reply);
    for (enum file_part part = PART_SYMBOLS; part <= PART_DEBUG; part++) {
        const GArray *ranges = plan.parts[part].ranges;
        uint64_t covered = 0;
        uint64_t bytes = 0;
        for (guint i = 0; ranges && i < ranges->len; i++) {
            const struct byte_range *range = &g_array_index(ranges, struct byte_range, i);
            g_assert_true(covered <= range->start && range->start < range->end);
            covered = range->end;
            bytes += range->end - range->start;
        }
        g_assert_true(covered <= FILE_BYTES && bytes <= plan.parts[part].bytes);
    }
    copy_plan_clear(&plan);
}

static void run(struct input input)
{
    uint8_t needs = TAKE(&input, uint8_t); /* a base-3 digit gives each reply's enum need */
    struct module_set *set =
        module_set_new((struct module_listener){.wanted = on_wanted, .progress = on_progress});
    struct module *module = module_set_add(set, MODULE_FILE, "/app", 0);
    struct location before[LOCATION_COUNT] = {0};
    check_locations(module, before);

    scoped(framing) framing = framing_new(&profd__worker_reply__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    for (const Profd__WorkerReply *reply; (reply = framing_next(framing, NULL));
         needs /= NEED_COUNT) {
        enum need need = needs % NEED_COUNT;
        size_t queued = module->pending[need].locations->len;
        check_plan(reply);
        /* An accepted reply must shorten the queue, or the daemon would repeat the request
         * forever. */
        if (queued && worker_reply_apply(reply, module, need, MIN(queued, ASKED_MAX)))
            g_assert_cmpuint(module->pending[need].locations->len, <, queued);
        check_locations(module, before);
    }
    module_set_free(set);
}

static void seed_with(const Profd__Rules *rules, GPtrArray *seeds)
{
    Profd__WorkerFrame frame = PROFD__WORKER_FRAME__INIT;
    frame.name = "main";
    frame.file = frame.function_file = "/a.c";
    frame.debug_info = DEBUG_INFO_NOT_READ;
    Profd__WorkerSymbolInfo symbol_info = PROFD__WORKER_SYMBOL_INFO__INIT;
    symbol_info.frames = (Profd__WorkerFrame *[]){&frame, &frame};
    symbol_info.n_frames = 2;
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    reply.build_id = "0123abcd";
    reply.rules = (Profd__Rules *)rules;
    reply.symbol_infos = (Profd__WorkerSymbolInfo *[]){&symbol_info, &symbol_info};
    reply.n_symbol_infos = 2;
    Profd__WorkerRange range = PROFD__WORKER_RANGE__INIT;
    range.offset = range.size = 5000;
    reply.ranges = (Profd__WorkerRange *[]){&range, &range};
    reply.n_ranges = 2;
    GByteArray *seed = seed_add(seeds, &(uint8_t){NEED_NAME * 3 + NEED_LINES * 9}, 1);
    for (int i = 0; i < 3; i++)
        framing_append(seed, &reply.base);
}

static void seed(GPtrArray *seeds)
{
    rules_make(seed_with, seeds);
}

const struct target target = {run, seed, &profd__worker_reply__descriptor, 1};
