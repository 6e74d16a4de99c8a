/* Fuzzes what the daemon makes of a Python process's memory: code objects with their line tables,
 * sections, trampolines and the merge. It checks that the merge keeps every native frame, in order,
 * that each Python frame has a name, and that all memory is refunded. */
#include "daemon/modules/rule-table.h"
#include "daemon/runtimes/python/python-runtime.h"
#include "tests/fuzz/support/target.h"
#include "tests/unit/runtimes/python-records.h"

#define STACK_ADDRESS 0x10000
#define NATIVES_MAX 32

enum action {
    ACTION_CODE,
    ACTION_SAMPLE,
    ACTION_FORGET,
    ACTION_SWEEP,
    ACTION_COUNT,
};

enum native_kind {
    NATIVE_INTERPRETER,
    NATIVE_EVAL,
    NATIVE_GENERATED,
    NATIVE_GREENLET,
    NATIVE_KIND_COUNT,
};

/* `size` bytes follow. They are the record, and for a sample also its stack. */
struct step {
    uint8_t action;
    uint8_t pid;
    uint16_t size;
    uint8_t minor; /* of the interpreter's file */
    uint8_t is_whole;
    uint8_t native_count;
    struct {
        uint8_t kind;
        uint8_t sp; /* in words */
        uint8_t cfa;
    } natives[NATIVES_MAX];
};

static void add_natives(void *state, const struct step *step, const struct user_state *user,
                        struct runtime_sample *sample, struct frame_list *list)
{
    static const struct unwind_rule eval = {.runtime = RUNTIME_PYTHON};
    static struct module python = {.description = {.path = "python", .language = LANGUAGE_PYTHON},
                                   .runtime = RUNTIME_PYTHON};
    static struct module other = {.description.path = "/_greenlet.so"};
    static struct location locations[] = {{&python}, {&python, .rule = &eval}, {&other}, {&other}};
    locations[NATIVE_GENERATED].rule = unwind_rule_absent();
    python.runtime_version = step->minor;

    struct unwind_cursor cursor = {.registers = {.user = user, .known = REGISTERS_ALL}};
    for (list->count = 0; list->count < step->native_count % (NATIVES_MAX + 1u); list->count++) {
        enum native_kind kind = step->natives[list->count].kind % NATIVE_KIND_COUNT;
        struct frame *frame = &list->frames[list->count];
        *frame = (struct frame){&locations[kind], STACK_ADDRESS + 8 * step->natives[list->count].sp,
                                STACK_ADDRESS + 8 * step->natives[list->count].cfa, FRAME_NATIVE};
        cursor.registers.values[REGISTER_SP] = cursor.registers.values[REGISTER_FP] = frame->sp;
        cursor.frame_count++;
        if (kind == NATIVE_EVAL)
            python_runtime.step(state, NULL, &(struct unwinding_sample){.section = sample},
                                &cursor);
        else if (kind == NATIVE_GENERATED)
            python_runtime.step_generated(state, &(struct unwinding_sample){.section = sample},
                                          &cursor);
        cursor.callee_runtime = kind == NATIVE_EVAL ? RUNTIME_PYTHON : RUNTIME_NONE;
    }
}

static void check_frames(const struct step *step, const struct frame_list *list)
{
    size_t natives = 0;
    for (const struct frame *frame = list->frames; frame < list->frames + list->count; frame++) {
        if (frame->kind == FRAME_NATIVE) {
            g_assert_cmpuint(frame->sp, ==, STACK_ADDRESS + 8 * step->natives[natives++].sp);
            continue;
        }
        const struct named_frame *named = frame->location->symbol_info->frames;
        g_assert_cmpint(frame->location->module->description.kind, ==, MODULE_SCRIPT);
        g_assert_cmpuint(strlen(named->function->name), >, 0);
        g_assert_cmpuint(named->line, <=, INT32_MAX);
        g_assert_true(!named->function->line_count ||
                      named->line < named->function->line + named->function->line_count);
    }
    g_assert_cmpuint(natives, ==, step->native_count % (NATIVES_MAX + 1u));
}

static void take_sample(void *state, const struct step *step, const GByteArray *bytes)
{
    static struct frame_list list;
    struct stack_run run = {STACK_ADDRESS, bytes->data, bytes->len};
    struct user_state user = {
        .runs = &run, .run_count = 1, .runtime = {RUNTIME_PYTHON, bytes->len, bytes->data}};
    struct capture_task task = {.start_ns = PYTHON_START_NS};
    scoped(runtime_sample) sample = python_runtime.read_section(
        state, &(struct kernel_event){.pid = step->pid, .task = &task, .sample.user = &user});
    /* A pending sample may outlive its process. */
    if (step->is_whole & 2)
        python_runtime.forget_process(state, step->pid);
    add_natives(state, step, &user, sample, &list);
    python_runtime.splice(state, &user, &(struct unwinding_sample){.section = sample},
                          step->is_whole & 1, &list);
    check_frames(step, &list);
}

static void run(struct input input)
{
    void *state = python_runtime.start(&(struct runtime_services){.has_sections = true});
    while (input.size) {
        struct step step = TAKE(&input, struct step);
        size_t size = MIN(step.size, input.size);
        g_autoptr(GByteArray) bytes = g_byte_array_new_take(g_malloc(size ?: 1), size);
        input_take(&input, bytes->data, size);
        struct kernel_event code = python_code_event(bytes, step.pid, step.minor % 2);
        if (step.action % ACTION_COUNT == ACTION_CODE)
            python_runtime.receive(state, &code);
        else if (step.action % ACTION_COUNT == ACTION_SAMPLE)
            take_sample(state, &step, bytes);
        else if (step.action % ACTION_COUNT == ACTION_FORGET)
            python_runtime.forget_process(state, step.pid);
        else
            python_runtime.sweep(state, step.pid * NS_PER_S);
    }
    python_runtime.stop(state);
}

static void seed(GPtrArray *seeds)
{
    for (unsigned minor = 9; minor <= 12; minor++) {
        g_autoptr(GByteArray) code = python_code_record(1, "Order.price");
        ((struct python_code_record *)code->data)->layout = python_layout_index(minor);
        GByteArray *input =
            seed_add(seeds, &(struct step){ACTION_CODE, 1, code->len}, sizeof(struct step));
        g_byte_array_append(input, code->data, code->len);

        /* Each anchor is both in its host's frame and a value there. */
        struct python_section section = {python_layout_index(minor), PYTHON_WHOLE, true, 2,
                                         "12345678\x55\x48\x89\xe5\xff\xd1\x5d\xc3"};
        struct python_frame frames[] = {{1, STACK_ADDRESS + 40, 2}, {2, STACK_ADDRESS + 64, -2}};
        struct step sample = {ACTION_SAMPLE,
                              1,
                              sizeof section + sizeof frames,
                              minor,
                              true,
                              5,
                              {{NATIVE_GENERATED, 0, 2},
                               {NATIVE_EVAL, 2, 6},
                               {NATIVE_GENERATED, 6, 8},
                               {NATIVE_EVAL, 8, 10},
                               {NATIVE_GREENLET, 10, 12}}};
        g_byte_array_append(input, (uint8_t *)&sample, sizeof sample);
        g_byte_array_append(input, (uint8_t *)&section, sizeof section);
        g_byte_array_append(input, (uint8_t *)frames, sizeof frames);
    }
}

const struct target target = {.run = run, .seed = seed};
