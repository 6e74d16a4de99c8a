/* Tests the unwinder and the rule table with synthetic rules and stacks, both valid and
 * malicious. */
#include <dwarf.h>

#include "daemon/modules/rule-table.h"
#include "daemon/unwind/expression.h"
#include "daemon/unwind/unwind.h"
#include "worker/arch/x86-64/call-rule.h"
#include "worker/rule-writer/rule-reply.h"

#define STACK 0x7000
#define COMPUTED PROFD__RECOVERY__METHOD__COMPUTED
#define STORED PROFD__RECOVERY__METHOD__STORED

/* Where each function starts. All are 0x100 bytes long. */
enum {
    PLAIN = 0x100,
    ROOT = 0x200,
    BARE = 0x300,
    BY_RBX = 0x400,
    SIGNAL = 0x500,
    STANDSTILL = 0x600,
    UNREADABLE = 0x700,
    EPILOGUE = 0x800,
    BY_RAX = 0x900,
    TRUSTED = 0xa00,
    SWITCH = 0xb00,
    DEAD_END = 0xc00,
    UNFETCHED = 0xd00,
    UNMAPPED = 0xe00,
};

static struct frame_list frames;

static struct rule_table *make_table(void)
{
    struct rule_reply *reply = rule_reply_new(NULL);
    struct rule_builder builder;
    rule_builder_init_call(&builder, REGISTER_SP, 8);
    rule_reply_add_offsets(reply, PLAIN, ROOT, &builder);
    rule_builder_init(&builder, PROFD__RULE__KIND__ROOT);
    rule_reply_add_offsets(reply, ROOT, BARE, &builder);
    rule_builder_init(&builder, PROFD__RULE__KIND__FRAME_POINTER);
    rule_reply_add_offsets(reply, BARE, BY_RBX, &builder);
    rule_builder_init_call(&builder, REGISTER_BX, 8);
    rule_reply_add_offsets(reply, BY_RBX, SIGNAL, &builder);
    rule_builder_init(&builder, PROFD__RULE__KIND__SIGNAL);
    rule_builder_add(&builder, REGISTER_CFA, STORED, REGISTER_SP, 8);
    rule_builder_add(&builder, REGISTER_IP, STORED, REGISTER_SP, 0);
    rule_reply_add_offsets(reply, SIGNAL, STANDSTILL, &builder);
    rule_builder_init_call(&builder, REGISTER_SP, 0);
    rule_reply_add_offsets(reply, STANDSTILL, UNREADABLE, &builder);
    rule_builder_init(&builder, PROFD__RULE__KIND__STOP);
    rule_reply_add_offsets(reply, UNREADABLE, EPILOGUE, &builder);
    rule_builder_init_call(&builder, REGISTER_SP, 8);
    rule_builder_add(&builder, REGISTER_BX, STORED, REGISTER_CFA, -16);
    rule_reply_add_offsets(reply, EPILOGUE, BY_RAX, &builder);
    rule_builder_init_call(&builder, REGISTER_AX, 8);
    rule_reply_add_offsets(reply, BY_RAX, TRUSTED, &builder);
    rule_builder_init_call(&builder, REGISTER_SP, 8);
    builder.rule.is_trusted = true;
    rule_reply_add_offsets(reply, TRUSTED, SWITCH, &builder);
    rule_builder_init_call(&builder, REGISTER_BX, 8);
    builder.rule.is_trusted = true;
    rule_reply_add_offsets(reply, SWITCH, DEAD_END, &builder);
    rule_builder_init(&builder, PROFD__RULE__KIND__ROOT);
    builder.rule.is_trampoline = true;
    rule_reply_add_offsets(reply, DEAD_END, UNFETCHED, &builder);

    struct rule_table *table = rule_table_new();
    g_assert_true(rule_table_add(table, rule_reply_message(reply)));
    rule_reply_free(reply);
    return table;
}

static struct code find_code(void *table, uint64_t address)
{
    if (address < PLAIN || address >= UNMAPPED)
        return (struct code){0};
    return (struct code){(struct location *)address, rule_table_find(table, address), false};
}

/* Withholds each rule the first time that it is asked for. */
static struct code find_code_slowly(void *table, uint64_t address)
{
    static bool has_withheld;
    struct code code = find_code(table, address);
    has_withheld = code.rule && !has_withheld;
    return has_withheld ? (struct code){code.location, NULL, false} : code;
}

/* Also checks that stopping at every frame, and going on, gives the same frames. */
static enum unwind_result unwind_all(const struct user_state *state, struct rule_table *table)
{
    frames.count = 0;
    struct unwind_hooks hooks = {.find_code = find_code, .context = table};
    enum unwind_result result = unwind(state, &hooks, &(struct unwind_cursor){0}, &frames);
    for (size_t i = 0; i < frames.count; i++) {
        const struct frame *frame = &frames.frames[i];
        g_assert_cmphex(frame->sp, ==, i ? frame[-1].cfa : state->registers[REGISTER_SP]);
    }
    if (state->is_32_bit)
        return result;

    static struct frame_list resumed;
    resumed.count = 0;
    hooks.find_code = find_code_slowly;
    struct unwind_cursor cursor = {0};
    enum unwind_result last = UNWIND_PENDING;
    size_t calls = 0;
    for (; last == UNWIND_PENDING && calls <= frames.count; calls++)
        last = unwind(state, &hooks, &cursor, &resumed);
    g_assert_cmpint(last, ==, result);
    g_assert_cmpuint(calls, ==, frames.count + 1);
    g_assert_cmpuint(resumed.count, ==, frames.count);
    for (size_t i = 0; i < frames.count; i++) {
        g_assert_true(resumed.frames[i].location == frames.frames[i].location);
        g_assert_cmphex(resumed.frames[i].cfa, ==, frames.frames[i].cfa);
    }
    return result;
}

struct story {
    const char *name;
    uint64_t ip;
    uint64_t fp_bx_and_ax;
    uint64_t stack[6];
    enum unwind_result result;
    size_t count;
    uint64_t last;
};

static const struct story stories[] = {
    {"whole", PLAIN, 0, {PLAIN + 9, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"call-ends-function", PLAIN, 0, {ROOT, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"leaf-unmapped", UNMAPPED, 0, {0}, UNWIND_INCOMPLETE, 0, 0},
    {"zero-is-no-root", PLAIN, 0, {0}, UNWIND_INCOMPLETE, 1, PLAIN},
    {"waits", PLAIN, 0, {UNFETCHED + 9}, UNWIND_PENDING, 1, PLAIN},
    {"unreadable", UNREADABLE, STACK, {0, ROOT + 9}, UNWIND_INCOMPLETE, 1, UNREADABLE},
    {"frame-pointer", BARE, STACK + 8, {0, 0, PLAIN + 9, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"frame-pointer-zero", BARE, 0, {ROOT + 9}, UNWIND_INCOMPLETE, 1, BARE},
    {"frame-pointer-loops", BARE, STACK, {STACK, BARE + 9}, UNWIND_INCOMPLETE, 2, BARE + 8},
    {"rbx-kept", PLAIN, STACK + 16, {BY_RBX + 9, 0, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"rbx-popped", EPILOGUE, STACK + 16, {BY_RBX + 9, 0, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"rbx-lost", BARE, STACK, {0, BY_RBX + 9}, UNWIND_INCOMPLETE, 2, BY_RBX + 8},
    {"rax-kept", PLAIN, STACK + 16, {BY_RAX + 9, 0, ROOT + 9}, UNWIND_WHOLE, 3, ROOT + 8},
    {"rax-lost",
     PLAIN,
     STACK + 16,
     {PLAIN + 9, BY_RAX + 9, ROOT + 9},
     UNWIND_INCOMPLETE,
     3,
     BY_RAX + 8},
    {"copy-ends", BY_RBX, STACK + 48, {ROOT + 9}, UNWIND_INCOMPLETE, 1, BY_RBX},
    {"signal-is-exact", PLAIN, 0, {SIGNAL + 9, ROOT, STACK + 32}, UNWIND_WHOLE, 3, ROOT},
    {"signal-stands", SIGNAL, 0, {SIGNAL, STACK}, UNWIND_INCOMPLETE, 1, SIGNAL},
    {"signal-loops", SIGNAL, 0, {SIGNAL, STACK + 16, SIGNAL, STACK}, UNWIND_INCOMPLETE, 18, SIGNAL},
    {"no-progress", PLAIN, 0, {STANDSTILL + 9}, UNWIND_INCOMPLETE, 2, STANDSTILL + 8},
};

static void test_story(const void *argument)
{
    const struct story *story = argument;
    scoped(rule_table) table = make_table();
    /* Split the stack in two at every byte: adjacent runs must read like a single run. */
    for (size_t cut = 0; cut < sizeof story->stack; cut++) {
        const uint8_t *bytes = (const uint8_t *)story->stack;
        struct stack_run runs[] = {{STACK, bytes, cut},
                                   {STACK + cut, bytes + cut, sizeof story->stack - cut}};
        struct user_state state = {.runs = runs, .run_count = 2};
        state.registers[REGISTER_IP] = story->ip;
        state.registers[REGISTER_SP] = STACK;
        state.registers[REGISTER_FP] = state.registers[REGISTER_BX] = story->fp_bx_and_ax;
        state.registers[REGISTER_AX] = story->fp_bx_and_ax;
        g_assert_cmpint(unwind_all(&state, table), ==, story->result);
        g_assert_cmpuint(frames.count, ==, story->count);
        if (frames.count)
            g_assert_cmphex((uintptr_t)frames.frames[frames.count - 1].location, ==, story->last);
    }
}

/* The stack pointer starts at the third word. The first two stand for a stack at a lower address.
 */
static enum unwind_result unwind_words(uint64_t ip, const uint64_t stack[5])
{
    scoped(rule_table) table = make_table();
    struct stack_run run = {STACK, (const uint8_t *)stack, 5 * sizeof *stack};
    struct user_state state = {
        .registers = {[REGISTER_IP] = ip, [REGISTER_SP] = STACK + 16, [REGISTER_BX] = STACK},
        .runs = &run,
        .run_count = 1};
    struct unwind_hooks hooks = {.find_code = find_code, .context = table};
    frames.count = 0;
    return unwind(&state, &hooks, &(struct unwind_cursor){0}, &frames);
}

#define EXPECT(result, ip, ...) \
    g_assert_cmpint(unwind_words(ip, (uint64_t[5]){__VA_ARGS__}), ==, result)

static void test_other_stacks(void)
{
    EXPECT(UNWIND_WHOLE, PLAIN, ROOT + 9, 0, SWITCH + 9);
    EXPECT(UNWIND_INCOMPLETE, PLAIN, ROOT + 9, 0, BY_RBX + 9);
    EXPECT(UNWIND_INCOMPLETE, PLAIN, SWITCH + 9, 0, SWITCH + 9);
    g_assert_cmpuint(frames.count, ==, 3);
}

static void test_fiber_roots(void)
{
    EXPECT(UNWIND_WHOLE, TRUSTED, 0);
    EXPECT(UNWIND_INCOMPLETE, PLAIN, 0);
    /* Above the zero: a pointer to a function, a caller, and code that is not known yet. */
    EXPECT(UNWIND_WHOLE, TRUSTED, 0, 0, 0, 0, ROOT);
    EXPECT(UNWIND_INCOMPLETE, TRUSTED, 0, 0, 0, 0, BY_RBX + 9);
    EXPECT(UNWIND_PENDING, TRUSTED, 0, 0, 0, 0, UNFETCHED + 9);

    EXPECT(UNWIND_WHOLE, TRUSTED, 0, 0, DEAD_END + 9);
    EXPECT(UNWIND_INCOMPLETE, PLAIN, 0, 0, DEAD_END + 9);
}

static void test_depth_and_32_bit(void)
{
    scoped(rule_table) table = make_table();
    g_autofree uint64_t *stack = g_new(uint64_t, UNWIND_MAX_FRAMES);
    for (size_t i = 0; i < UNWIND_MAX_FRAMES; i++)
        stack[i] = PLAIN + 9;
    struct stack_run run = {STACK, (const uint8_t *)stack, UNWIND_MAX_FRAMES * sizeof *stack};
    struct user_state state = {
        .registers = {[REGISTER_IP] = PLAIN, [REGISTER_SP] = STACK}, .runs = &run, .run_count = 1};
    g_assert_cmpint(unwind_all(&state, table), ==, UNWIND_INCOMPLETE);
    g_assert_cmpuint(frames.count, ==, UNWIND_MAX_FRAMES);

    stack[UNWIND_MAX_FRAMES - 2] = ROOT + 9;
    g_assert_cmpint(unwind_all(&state, table), ==, UNWIND_WHOLE);

    state.is_32_bit = true;
    g_assert_cmpint(unwind_all(&state, table), ==, UNWIND_INCOMPLETE);
    g_assert_cmpuint(frames.count, ==, 1);
}

#define FAILS UINT64_C(0xdead)
#define EVALUATE(...)                                 \
    evaluate((const struct operation[]){__VA_ARGS__}, \
             sizeof((const struct operation[]){__VA_ARGS__}) / sizeof(struct operation))
#define CONSTANT(value)     \
    {                       \
        value, DW_OP_consts \
    }

static uint64_t evaluate(const struct operation *operations, size_t count)
{
    uint64_t word = 0x1122334455667788;
    struct stack_run run = {STACK, (const uint8_t *)&word, sizeof word};
    struct user_state user = {.runs = &run, .run_count = 1};
    struct frame_state state = {
        .values[REGISTER_SP] = STACK, .known = REGISTER_BIT(REGISTER_SP), .user = &user};
    uint64_t result;
    return expression_evaluate(operations, count, &state, &result) ? result : FAILS;
}

static void test_expressions(void)
{
    g_assert_true(EVALUATE({1, DW_OP_breg7}, {2, DW_OP_deref_size}) == 0x6677);
    g_assert_true(EVALUATE(CONSTANT(9), CONSTANT(4), {0, DW_OP_minus}) == 5);
    g_assert_true(EVALUATE(CONSTANT(9), CONSTANT(4), {0, DW_OP_swap}) == 9);
    g_assert_true(EVALUATE(CONSTANT(1), CONSTANT(2), CONSTANT(3), {0, DW_OP_rot}) == 2);
    g_assert_true(EVALUATE(CONSTANT(7), CONSTANT(1), {4, DW_OP_bra}, CONSTANT(8)) == 7);
    g_assert_true(EVALUATE(CONSTANT(INT64_MIN), CONSTANT(-1), {0, DW_OP_div}) != FAILS);

    g_assert_true(EVALUATE(CONSTANT(1), {1, DW_OP_skip}) == FAILS);
    g_assert_true(EVALUATE(CONSTANT(1), {0, DW_OP_skip}) == FAILS);
    g_assert_true(EVALUATE(CONSTANT(1), {-1, DW_OP_skip}) == FAILS);
    g_assert_true(EVALUATE(CONSTANT(1), CONSTANT(0), {0, DW_OP_mod}) == FAILS);
    g_assert_true(EVALUATE({0, DW_OP_breg3}) == FAILS);
    g_assert_true(EVALUATE({1, DW_OP_breg7}, {0, DW_OP_deref}) == FAILS);
    g_assert_true(EVALUATE(CONSTANT(1), {0, DW_OP_rot}) == FAILS);
    g_assert_true(EVALUATE(CONSTANT(1), CONSTANT(1), {0, DW_OP_call4}) == FAILS);
}

#define FAULT_COUNT 13

static void damage(Profd__Rules *rules, int fault)
{
    static uint32_t opcodes[RULE_MAX_OPERATIONS + 1];
    static int64_t operands[RULE_MAX_OPERATIONS + 1];
    Profd__Rule *rule = rules->rules[0];
    Profd__Recovery *second = rule->recoveries[1];
    second->opcodes = opcodes;
    second->operands = operands;
    // clang-format off
    switch (fault) {
    case 0: rules->n_sizes--; break;
    case 1: rules->starts[1] = 15; break;
    case 2: rules->starts[1] = UINT64_MAX; break;
    case 3: rules->sizes[1] = 0; break;
    case 4: rules->rule_indexes[1] = 1; break;
    case 5: rule->kind = (Profd__Rule__Kind)-1; break;
    case 6: rule->after_call = 1; break;
    case 7: rule->n_recoveries = 0; break;
    case 8: second->target = REGISTER_CFA; break;
    case 9: second->target = 256 + REGISTER_IP; break;
    case 10: second->source = REGISTER_CFA + 1; break;
    case 11: second->n_opcodes = 1; break;
    case 12: second->n_opcodes = second->n_operands = RULE_MAX_OPERATIONS + 1; break;
    default: break;
    }
    // clang-format on
}

static void test_hostile_replies(void)
{
    for (int fault = 0; fault <= FAULT_COUNT; fault++) {
        struct rule_builder builder;
        rule_builder_init_call(&builder, REGISTER_SP, 8);
        Profd__Rules rules = PROFD__RULES__INIT;
        rules.n_rules = 1;
        rules.rules = (Profd__Rule *[]){&builder.rule};
        rules.n_starts = rules.n_sizes = rules.n_rule_indexes = 2;
        rules.starts = (uint64_t[]){10, 20};
        rules.sizes = (uint32_t[]){10, 10};
        rules.rule_indexes = (uint32_t[]){0, 0};
        damage(&rules, fault);

        scoped(rule_table) table = rule_table_new();
        g_assert_cmpint(rule_table_add(table, &rules), ==, fault == FAULT_COUNT);
        g_assert_cmpint(rule_table_find(table, 10) != NULL, ==, fault == FAULT_COUNT);
    }
}

static void test_first_reply_wins(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    scoped(rule_table) table = rule_table_new();
    int64_t expected[4096] = {0};
    for (int round = 1; round <= 40; round++) {
        struct rule_reply *reply = rule_reply_new(NULL);
        struct rule_builder builder;
        rule_builder_init_call(&builder, REGISTER_SP, round);
        for (size_t start = g_rand_int_range(random, 0, 900); start < 4000;) {
            size_t end = start + g_rand_int_range(random, 1, 60);
            rule_reply_add_offsets(reply, start, end, &builder);
            for (; start < end; start++)
                expected[start] = expected[start] ? expected[start] : round;
            start += g_rand_int_range(random, 0, 900);
        }
        g_assert_true(rule_table_add(table, rule_reply_message(reply)));
        rule_reply_free(reply);
    }
    for (size_t offset = 0; offset < G_N_ELEMENTS(expected); offset++) {
        const struct unwind_rule *rule = rule_table_find(table, offset);
        g_assert_cmpint(rule ? rule->recoveries[0].offset : 0, ==, expected[offset]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(stories); i++) {
        g_autofree char *path = g_strconcat("/unwind/", stories[i].name, NULL);
        g_test_add_data_func(path, &stories[i], test_story);
    }
    g_test_add_func("/unwind/depth-and-32-bit", test_depth_and_32_bit);
    g_test_add_func("/unwind/expressions", test_expressions);
    g_test_add_func("/rule-table/hostile-replies", test_hostile_replies);
    g_test_add_func("/rule-table/first-reply-wins", test_first_reply_wins);
    g_test_add_func("/unwind/other-stacks", test_other_stacks);
    g_test_add_func("/unwind/fiber-roots", test_fiber_roots);
    return g_test_run();
}
