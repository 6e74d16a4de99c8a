/* Fuzzes the unwinder with arbitrary rules, expressions, registers and stack bytes. A stack may be
 * complete only if it ends at a root. Removing stack bytes may shorten the result, but must never
 * change a frame. */
#include <string.h>

#include "common/stream/framing.h"
#include "daemon/capture/bpf/runtime-sections.h"
#include "daemon/modules/rule-table.h"
#include "daemon/modules/rule.h"
#include "daemon/runtimes/go/go-runtime.h"
#include "tests/fuzz/support/rules.h"
#include "tests/fuzz/support/target.h"

#define STACK_ADDRESS 0x1000
#define STACK_WORDS 24
#define CODE_BYTES 128

struct thread {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack[STACK_WORDS];
    struct go_section goroutine;
    uint8_t first_run_bytes;
    uint8_t hole_bytes;
    uint8_t is_32_bit;
};

struct program {
    const struct rule_table *rules;
    const struct unwind_rule *last_rule;
    const struct unwind_rule *earlier_rule; /* a trampoline's address is looked up twice */
    char locations[CODE_BYTES];
};

static struct code find_code(void *context, uint64_t address)
{
    struct program *program = context;
    if (address >= CODE_BYTES)
        return (struct code){0};
    program->earlier_rule = program->last_rule;
    program->last_rule = rule_table_find(program->rules, address);
    return (struct code){(struct location *)&program->locations[address], program->last_rule,
                         false};
}

static enum runtime_step step_go(void *, const struct unwind_rule *rule,
                                 struct unwind_cursor *cursor)
{
    return go_runtime.step(NULL, rule, NULL, cursor);
}

static bool may_be_root(const struct unwind_rule *rule)
{
    return rule &&
           (rule->kind == PROFD__RULE__KIND__ROOT || rule->kind == PROFD__RULE__KIND__CLONE ||
            rule->runtime || may_be_root(rule->after_call));
}

static bool may_be_trampoline(const struct unwind_rule *rule)
{
    return rule && (rule->is_trampoline || may_be_trampoline(rule->after_call));
}

static void unwind_thread(struct program *program, const struct thread *thread, size_t hole_bytes,
                          struct frame_list *frames)
{
    size_t first_bytes = MIN(thread->first_run_bytes, sizeof thread->stack);
    size_t second_start = MIN(first_bytes + hole_bytes, sizeof thread->stack);
    size_t second_bytes = sizeof thread->stack - second_start;
    /* Each run has its own heap block, so that ASan guards its ends. */
    g_autofree uint8_t *first = g_memdup2(thread->stack, first_bytes);
    g_autofree uint8_t *second = g_memdup2((uint8_t *)thread->stack + second_start, second_bytes);
    struct stack_run runs[] = {{STACK_ADDRESS, first, first_bytes},
                               {STACK_ADDRESS + second_start, second, second_bytes}};
    struct user_state state = {
        .runs = runs + !first, .run_count = !!first + !!second, .is_32_bit = thread->is_32_bit & 1};
    state.runtime =
        (struct runtime_section){RUNTIME_GO, sizeof thread->goroutine, &thread->goroutine};
    memcpy(state.registers, thread->registers, sizeof state.registers);

    frames->count = 0;
    struct unwind_hooks hooks = {find_code, step_go, program};
    struct unwind_cursor cursor = {0};
    enum unwind_result result = unwind(&state, &hooks, &cursor, frames);
    g_assert_cmpuint(frames->count, <=, UNWIND_MAX_FRAMES);
    bool is_at_zero = cursor.is_from_trusted_rule && !cursor.registers.values[REGISTER_IP];
    if (result == UNWIND_WHOLE && !is_at_zero)
        g_assert_true(
            may_be_root(program->last_rule) ||
            (may_be_trampoline(program->earlier_rule) && may_be_root(program->earlier_rule)));
    if (result == UNWIND_PENDING)
        g_assert_null(program->last_rule);
}

static void run(struct input input)
{
    struct thread thread = TAKE(&input, struct thread);
    scoped(rule_table) table = rule_table_new();
    scoped(framing) framing = framing_new(&profd__rules__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    for (const Profd__Rules *rules; (rules = framing_next(framing, NULL));)
        rule_table_add(table, rules);

    static struct frame_list all;
    static struct frame_list some;
    struct program program = {.rules = table};
    unwind_thread(&program, &thread, 0, &all);
    /* Skip a hole in the red zone: the unwinder assumes that a register with a missing slot there
     * was popped. */
    if (thread.registers[REGISTER_SP] > STACK_ADDRESS + (uint64_t)thread.first_run_bytes)
        return;
    unwind_thread(&program, &thread, thread.hole_bytes, &some);
    g_assert_cmpuint(some.count, <=, all.count);
    for (size_t i = 0; i < some.count; i++)
        g_assert_true(some.frames[i].location == all.frames[i].location);
}

/* Adds a seed whose stack uses each rule. Each frame is a saved frame pointer and a return
 * address. */
static void seed_with(const Profd__Rules *rules, GPtrArray *seeds)
{
    struct thread thread;
    memset(&thread, 0, sizeof thread);
    thread.registers[REGISTER_SP] = STACK_ADDRESS;
    for (size_t frame = 1; frame < RULES_RANGE_COUNT; frame++) {
        thread.stack[2 * frame - 2] = STACK_ADDRESS + frame * 16;
        thread.stack[2 * frame - 1] = frame * RULES_RANGE_BYTES + 4;
    }
    thread.first_run_bytes = 44;
    thread.hole_bytes = 8;
    framing_append(seed_add(seeds, &thread, sizeof thread), &rules->base);
}

static void seed(GPtrArray *seeds)
{
    rules_make(seed_with, seeds);
}

const struct target target = {run, seed, &profd__rules__descriptor, sizeof(struct thread)};
