/*
 * Tests `struct runtime` with a toy virtual machine, whose section and rules are faked. Its
 * generated code has frames of one word, and its section names the script that a frame runs.
 */
#include "daemon/modules/module-set.h"
#include "tests/unit/pipeline/replay/fixture.h"

#define PID (FAKE_PID_OFFSET + 2)
#define TOY_ID 200
#define TOY_CODE 0x70000000
#define OUTER (TOY_CODE + 0x100)
#define INNER (TOY_CODE + 0x200)
#define SCRIPT 7
#define NATIVE_STACK "2/program _start:11;main:21;parse:31"

static struct {
    struct module_set *set;
    struct module *module;
    unsigned steps;
    uint64_t awaited;     /* the address whose frame the toy must read before it can step */
    uint64_t lowest_read; /* it has read the frames from this address up */
} toy;

static void *start(const struct runtime_services *services)
{
    toy = (typeof(toy)){.set = services->modules.modules, .lowest_read = UINT64_MAX};
    return NULL;
}

static struct module *claim_code(void *, const struct anonymous_memory *)
{
    toy.module = module_set_add(toy.set, MODULE_ANONYMOUS, "[toy]", 0);
    return toy.module;
}

static enum runtime_step step(void *, const struct unwinding_sample *, struct unwind_cursor *cursor)
{
    uint64_t *values = cursor->registers.values;
    if (values[REGISTER_IP] < toy.lowest_read) {
        toy.awaited = values[REGISTER_IP];
        return RUNTIME_STEP_PENDING;
    }
    toy.steps++;
    if (!frame_state_read(&cursor->registers, values[REGISTER_SP], &values[REGISTER_IP]))
        return RUNTIME_STEP_FAILED;
    values[REGISTER_SP] += sizeof(uint64_t);
    return RUNTIME_STEP_DONE;
}

/* The section is an address on the stack. The script's frame goes under the frame that holds it. */
static void splice_script(void *, const struct user_state *user, const struct unwinding_sample *,
                          bool, struct frame_list *list)
{
    if (user->runtime.kind != TOY_ID)
        return;
    uint64_t anchor;
    g_assert_cmpuint(user->runtime.size, ==, sizeof anchor);
    memcpy(&anchor, user->runtime.bytes, sizeof anchor);
    struct frame *host = list->frames;
    while (anchor < host->sp || anchor >= host->cfa)
        g_assert_true(++host < list->frames + list->count);
    memmove(host + 1, host, (list->frames + list->count++ - host) * sizeof *host);
    *host = (struct frame){module_location(toy.module, SCRIPT), .kind = FRAME_INTERPRETED};
}

static void symbolize(void *, bool)
{
    if (toy.awaited) {
        toy.lowest_read = toy.awaited;
        toy.awaited = 0;
        module_set_notify_progress(toy.set);
    }
    const GPtrArray *locations = toy.module ? toy.module->pending[NEED_NAME].locations : NULL;
    if (!locations || !locations->len)
        return;
    for (size_t i = 0; i < locations->len; i++) {
        struct location *location = locations->pdata[i];
        uint64_t offset = location->offset;
        const char *name = offset == SCRIPT ? "script" : offset < INNER ? "outer" : "inner";
        location_rename(location,
                        symbol_pool_add_symbol(module_symbol_pool(toy.module), name, offset, 1));
    }
    module_finish_lookups(toy.module, NEED_NAME, locations->len);
    module_unschedule(toy.module, NEED_NAME);
}

static const struct runtime toy_runtime = {
    .id = TOY_ID,
    .start = start,
    .claim_code = claim_code,
    .step_generated = step,
    .splice = splice_script,
    .symbolize = symbolize,
};

/* A recorded sample in parse(), with two frames of the toy's on top. */
static struct {
    struct capture_task task;
    struct user_state user;
    struct stack_run runs[2];
    uint64_t toy_frames[2];
    uint8_t stack[512];
    uint64_t anchor;
} model;

static bool keep_parent_in_parse(struct kernel_event *event)
{
    if (event->kind != KERNEL_EVENT_SAMPLE)
        return event->pid == PID && event->kind != KERNEL_EVENT_EXIT;
    if (event->sample.weight_ns != NS_PER_MS)
        return false;
    const struct user_state *user = event->sample.user;
    model.task = *event->task;
    model.user = *user;
    uint64_t *registers = model.user.registers;
    model.toy_frames[0] = OUTER;
    model.toy_frames[1] = registers[REGISTER_IP] + 1;
    model.anchor = registers[REGISTER_SP] - sizeof(uint64_t);
    registers[REGISTER_SP] -= sizeof model.toy_frames;
    registers[REGISTER_IP] = INNER;

    size_t below_sp = user->registers[REGISTER_SP] - user->runs[0].address;
    size_t size = user->runs[0].size - below_sp;
    g_assert_cmpuint(size, <=, sizeof model.stack);
    memcpy(model.stack, user->runs[0].bytes + below_sp, size);
    model.runs[0] = (struct stack_run){registers[REGISTER_SP], (void *)model.toy_frames,
                                       sizeof model.toy_frames};
    model.runs[1] = (struct stack_run){user->registers[REGISTER_SP], model.stack, size};
    model.user.runs = model.runs;
    model.user.run_count = 2;
    model.user.runtime = (struct runtime_section){TOY_ID, sizeof model.anchor, &model.anchor};
    return true;
}

static void start_program(struct fixture *fixture)
{
    fake_sampler_set_filter(keep_parent_in_parse);
    fixture_play(fixture);
    fixture_finish(fixture);
    fake_sampler_send(&(struct kernel_event){
        KERNEL_EVENT_MAPPING, clock_boot_ns(), PID, PID,
        .mapping = {.path = "//anon", .start = TOY_CODE, .end = TOY_CODE + 4096}});
}

static void send_sample(void)
{
    fake_sampler_send(
        &(struct kernel_event){KERNEL_EVENT_SAMPLE, clock_boot_ns(), PID, PID, &model.task,
                               .sample = {.weight_ns = NS_PER_MS, .user = &model.user}});
    model.anchor = 0; /* a pending sample must have a copy of its own */
}

static void assert_stacks(struct fixture *fixture, unsigned segments)
{
    scoped(answer) answer = fixture_answer(fixture);
    g_assert_cmpstr(answer->stacks, ==,
                    NATIVE_STACK " 2x 2ms\n" NATIVE_STACK ";outer;script;inner 1x 1ms\n");
    g_assert_cmpuint(answer->segments, ==, segments);
}

/* The sample waits for each of the two rules in turn, and still steps out of each frame once. */
static void test_its_frames_are_among_the_native_ones(struct fixture *fixture, const void *)
{
    start_program(fixture);
    send_sample();
    g_assert_cmpuint(fixture_counts(fixture).pending, ==, 1);
    fixture_finish(fixture);
    assert_stacks(fixture, 1);
    g_assert_cmpuint(toy.steps, ==, 2);
}

/* Locations are evicted as a segment ends, so the sample starts again from its leaf. */
static void test_a_segment_ends_in_the_middle_of_a_stack(struct fixture *fixture, const void *)
{
    start_program(fixture);
    fixture_run_seconds(fixture, 117);
    send_sample();
    fixture_run_seconds(fixture, 1);
    g_assert_cmpuint(toy.steps, ==, 1);
    fixture_run_seconds(fixture, 1);
    fixture_finish(fixture);
    assert_stacks(fixture, 2);
    g_assert_cmpuint(toy.steps, ==, 3);
}

int main(int argc, char **argv)
{
    static const struct runtime *const runtimes[] = {&toy_runtime, NULL};
    fixture_init(&argc, &argv);
    fixture_use_runtimes(runtimes);
    fixture_add_test("/new-runtime/frames", test_its_frames_are_among_the_native_ones);
    fixture_add_test("/new-runtime/segment-end", test_a_segment_ends_in_the_middle_of_a_stack);
    return g_test_run();
}
