/* Replies from a worker that a file has taken over. Each site is either answered or still queued,
 * an answer is within its limits, and only lines replace it. */
#include <string.h>

#include "common/stream/framing.h"
#include "daemon/modules/files/copy-plan.h"
#include "daemon/modules/workers/worker-reply.h"
#include "tests/fuzz/support/rules.h"
#include "tests/fuzz/support/target.h"

#define SITE_COUNT 16
#define SITE_STEP_BYTES 7
#define ASKED_MAX 3
#define FILE_BYTES 100000001

static void on_wanted(void *, struct binary *, enum need)
{
}

static void on_progress(void *)
{
}

static void check_string(const char *text)
{
    g_assert_true(!text || (*text && strlen(text) <= STRING_MAX_BYTES));
}

static void check_naming(const struct naming *naming)
{
    g_assert_true(naming->count >= 1 && naming->count <= INLINE_MAX_DEPTH);
    for (size_t i = 0; i < naming->count; i++) {
        check_string(naming->frames[i].file);
        check_string(naming->frames[i].function->name);
        check_string(naming->frames[i].function->file);
        g_assert_cmpuint(naming->frames[i].function->debug_info, <, DEBUG_INFO_COUNT);
    }
}

static bool is_queued(const struct site *site, enum need need)
{
    return g_ptr_array_find(site->binary->backlogs[need].sites, site, NULL);
}

/* `before` has each site as it was after the previous reply. */
static void check_sites(struct binary *binary, struct site *before)
{
    for (size_t i = 0; i < SITE_COUNT; i++) {
        const struct site *site = binary_site(binary, i * SITE_STEP_BYTES);
        g_assert_true(!site->rule == is_queued(site, NEED_RULE));
        g_assert_true(!site->naming == is_queued(site, NEED_NAME));
        g_assert_true(!before[i].rule || before[i].rule == site->rule);
        g_assert_true(site->awaits_lines == is_queued(site, NEED_LINES));
        g_assert_true(!before[i].naming || before[i].awaits_lines ||
                      before[i].naming == site->naming);
        if (site->naming)
            check_naming(site->naming);
        before[i] = *site;
    }
    const char *build_id = binary_describe(binary)->build_id;
    g_assert_true(!build_id || !build_id[strspn(build_id, "0123456789abcdef")]);
}

/* A copy takes no more memory than it is charged, and nothing from outside the file. */
static void check_plan(const Profd__WorkerReply *reply)
{
    struct copy_plan plan;
    copy_plan_init(&plan, FILE_BYTES);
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
    uint8_t needs = TAKE(&input, uint8_t); /* a base-3 digit for each reply */
    struct binary_set *set =
        binary_set_new((struct binary_listener){.wanted = on_wanted, .progress = on_progress});
    struct binary *binary = binary_set_add(set, MODULE_FILE, "/app", 0);
    struct site before[SITE_COUNT] = {0};
    check_sites(binary, before);

    scoped(framing) framing = framing_new(&profd__worker_reply__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    for (const Profd__WorkerReply *reply; (reply = framing_next(framing, NULL));
         needs /= NEED_COUNT) {
        enum need need = needs % NEED_COUNT;
        size_t queued = binary->backlogs[need].sites->len;
        check_plan(reply);
        /* A reply that is accepted and settles nothing would be asked for again without end. */
        if (queued && worker_reply_apply(reply, binary, need, MIN(queued, ASKED_MAX)))
            g_assert_cmpuint(binary->backlogs[need].sites->len, <, queued);
        check_sites(binary, before);
    }
    binary_set_free(set);
}

static void seed_with(const Profd__Rules *rules, GPtrArray *seeds)
{
    Profd__WorkerFrame frame = PROFD__WORKER_FRAME__INIT;
    frame.name = "main";
    frame.file = frame.function_file = "/a.c";
    frame.debug_info = DEBUG_INFO_NOT_READ;
    Profd__WorkerNaming naming = PROFD__WORKER_NAMING__INIT;
    naming.frames = (Profd__WorkerFrame *[]){&frame, &frame};
    naming.n_frames = 2;
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    reply.build_id = "0123abcd";
    reply.rules = (Profd__Rules *)rules;
    reply.namings = (Profd__WorkerNaming *[]){&naming, &naming};
    reply.n_namings = 2;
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
