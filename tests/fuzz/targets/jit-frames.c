/* Fuzzes the daemon's steps through generated code, with any stack, any section from BPF and any
 * replies from the process's worker. Unwinding must come to an end, at a root only in native code,
 * and all memory must be refunded. */
#include "common/stream/framing.h"
#include "daemon/modules/memory-budget.h"
#include "daemon/modules/module-set.h"
#include "daemon/modules/rule-table.h"
#include "daemon/process/mapping-table.h"
#include "daemon/runtimes/jit/jit-runtime.h"
#include "daemon/runtimes/jit/jit-workers.h"
#include "tests/fuzz/support/target.h"

#define STACK_ADDRESS 0x1000
#define STACK_WORDS 32
#define RECORDS 4
/* The program has generated code, then V8's builtins, then a root. */
#define BUILTINS_START 0x100
#define ROOT_START 0x200
#define CODE_END 0x300
#define SAMPLES 3

struct thread {
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack[STACK_WORDS];
    uint8_t section[sizeof(struct jit_section) + RECORDS * sizeof(struct js_frame)];
    uint8_t section_bytes;
    uint8_t runtime;
};

struct program {
    void *runtime;
    struct unwinding_sample sample;
    struct location native;
};

static struct jit_client *served; /* the one client that has a worker */
static enum {
    UNSTARTED,
    IDLE,
    ASKED
} worker_state;

/* The linker's --wrap replaces the real workers with these functions. */
typeof(jit_workers_acquire) __wrap_jit_workers_acquire;
typeof(jit_client_release) __wrap_jit_client_release;
typeof(jit_client_can_send) __wrap_jit_client_can_send;
typeof(jit_client_send) __wrap_jit_client_send;

bool __wrap_jit_workers_acquire(struct jit_workers *, struct jit_client *client,
                                const struct identity *)
{
    (served = client)->worker = (struct jit_worker *)&worker_state;
    worker_state = UNSTARTED;
    return true;
}

void __wrap_jit_client_release(struct jit_client *client)
{
    client->worker = NULL;
    served = NULL;
}

bool __wrap_jit_client_can_send(const struct jit_client *client)
{
    return client->worker && worker_state == IDLE;
}

void __wrap_jit_client_send(struct jit_client *, const Profd__JitRequest *)
{
    worker_state = ASKED;
}

static void serve(sd_event *loop, struct framing *replies)
{
    struct jit_client *client = served;
    g_assert_nonnull(client);
    if (worker_state == UNSTARTED) {
        worker_state = IDLE;
        client->type->started(client, 0);
    }
    /* A sample that is pending must have asked for something. */
    while (worker_state != ASKED)
        g_assert_cmpint(sd_event_run(loop, 10 * G_USEC_PER_SEC), >, 0);
    worker_state = IDLE;
    const Profd__JitReply *reply = framing_next(replies, NULL);
    if (!reply || !client->type->replied(client, reply, 0)) {
        __wrap_jit_client_release(client);
        client->type->ended(client, WORKER_END_FAILED);
    }
}

static struct code find_code(void *context, uint64_t address)
{
    static const struct unwind_rule root = {.kind = PROFD__RULE__KIND__ROOT};
    static const struct unwind_rule builtins[] = {
        {.kind = PROFD__RULE__KIND__FRAME_POINTER, .runtime = RUNTIME_JIT},
        {.kind = PROFD__RULE__KIND__FRAME_POINTER,
         .runtime = RUNTIME_JIT,
         .runtime_role = PROFD__RULE__V8_ROLE__INTERPRETER},
    };
    struct program *program = context;
    return (struct code){address < CODE_END ? &program->native : NULL,
                         address < BUILTINS_START ? unwind_rule_absent()
                         : address < ROOT_START   ? &builtins[address % 2]
                                                  : &root};
}

static enum runtime_step step(void *context, const struct unwind_rule *rule,
                              struct unwind_cursor *cursor)
{
    struct program *program = context;
    return jit_runtime.step(program->runtime, rule, &program->sample, cursor);
}

static enum runtime_step step_generated(void *context, struct unwind_cursor *cursor)
{
    struct program *program = context;
    return jit_runtime.step_generated(program->runtime, &program->sample, cursor);
}

static void take_sample(struct program *program, const struct thread *thread, sd_event *loop,
                        struct framing *replies)
{
    size_t size = MIN(thread->section_bytes, sizeof thread->section);
    g_autofree uint8_t *section = g_memdup2(thread->section, size);
    g_autofree uint8_t *stack = g_memdup2(thread->stack, sizeof thread->stack);
    struct user_state user = {.runs =
                                  &(struct stack_run){STACK_ADDRESS, stack, sizeof thread->stack},
                              .run_count = 1,
                              .runtime = {RUNTIME_JIT, size, section}};
    memcpy(user.registers, thread->registers, sizeof user.registers);

    static struct frame_list list;
    list.count = 0;
    struct unwind_cursor cursor = {0};
    enum unwind_result result;
    while ((result = unwind(&user, program->sample.hooks, &cursor, &list)) == UNWIND_PENDING)
        serve(loop, replies);
    g_assert_cmpuint(list.count, <=, UNWIND_MAX_FRAMES + SPLICED_MAX_FRAMES);
    for (size_t i = 0; i < list.count; i++)
        g_assert_nonnull(list.frames[i].location->module);
    if (result == UNWIND_WHOLE)
        g_assert_cmpuint(cursor.registers.values[REGISTER_IP], >=, ROOT_START);
}

static void ignore(void *)
{
}

static bool accept_probe(struct sampler *, uint32_t, const struct jit_probe *)
{
    return true;
}

static void ignore_drain(struct sampler *, unsigned)
{
}

static void run(struct input input)
{
    static sd_event *loop;
    g_assert_true(loop || sd_event_new(&loop) >= 0);
    struct thread thread = TAKE(&input, struct thread);
    scoped(framing) replies = framing_new(&profd__jit_reply__descriptor, RECORD_MAX_BYTES);
    framing_feed(replies, input.bytes, input.size);

    struct module_set *modules = module_set_new((struct module_listener){.progress = ignore});
    struct module *file = module_set_add_unreadable(modules, MODULE_FILE, "/vm", 0);
    file->is_described = true;
    file->runtime =
        (enum runtime_id[]){RUNTIME_NONE, RUNTIME_HOTSPOT, RUNTIME_V8}[thread.runtime % 3];
    file->runtime_symbols = file->runtime ? g_bytes_new(NULL, 0) : NULL;
    struct mapping_table *mappings = mapping_table_new();
    mapping_table_add(&mappings, (struct mapping){BUILTINS_START, CODE_END, 0, file});
    mapping_table_add(
        &mappings,
        (struct mapping){0, BUILTINS_START, 0,
                         module_set_add_unreadable(modules, MODULE_ANONYMOUS, "[anonymous]", 0)});

    struct memory_budget budget = {0};
    struct program program = {.native.module = file};
    program.runtime = jit_runtime.start(
        &(struct runtime_services){{.loop = loop, .modules = modules, .budget = &budget},
                                   true,
                                   {(struct sampler *)&budget, ignore_drain, accept_probe}});
    program.sample = (struct unwinding_sample){
        .identity = &(struct identity){.pid = 1, .dumpable = true},
        .mappings = mappings,
        .time_ns = FUZZ_BOOT_NS - SAMPLES,
        .hooks = &(struct unwind_hooks){find_code, step, &program, step_generated}};
    for (int i = 0; i < SAMPLES; i++) {
        program.sample.time_ns++;
        take_sample(&program, &thread, loop, replies);
        jit_runtime.evict(program.runtime);
    }
    jit_runtime.stop(program.runtime);
    mapping_table_unref(mappings);
    module_set_free(modules);
}

/* Each seed has two frames of generated code, a builtin's frame and a root. */
static void seed(GPtrArray *seeds)
{
    for (uint8_t runtime = 0; runtime < 3; runtime++) {
        struct thread thread;
        memset(&thread, 0, sizeof thread);
        thread.runtime = runtime;
        thread.registers[REGISTER_IP] = 0x10;
        thread.registers[REGISTER_SP] = STACK_ADDRESS;
        thread.registers[REGISTER_FP] = STACK_ADDRESS + 8 * 8;
        memcpy(thread.section, &(struct jit_section){.probe_id = 1, .has_counters = 1},
               sizeof(struct jit_section));
        thread.section_bytes = sizeof thread.section;
        for (size_t frame = 1; frame <= 3; frame++) {
            thread.stack[8 * frame - 1] = 1;
            thread.stack[8 * frame] = STACK_ADDRESS + 8 * 8 * (frame + 1);
            thread.stack[8 * frame + 1] = (frame - 1) * BUILTINS_START + 0x20;
            struct js_frame record = {STACK_ADDRESS + 8 * 8 * (frame - 1), 1, .literal_id = frame};
            memcpy(thread.section + sizeof(struct jit_section) + frame * sizeof record, &record,
                   sizeof record);
        }

        Profd__JitDescription description = PROFD__JIT_DESCRIPTION__INIT;
        description.code_end = CODE_END;
        description.n_counter_addresses = description.n_counter_masks = runtime == 1;
        description.counter_addresses = &(uint64_t){8};
        description.counter_masks = &(uint32_t){UINT32_MAX};
        Profd__JitFrame frame = PROFD__JIT_FRAME__INIT;
        frame.name = "price";
        frame.file = "order.js";
        Profd__Rule rule = PROFD__RULE__INIT;
        rule.kind = PROFD__RULE__KIND__FRAME_POINTER;
        Profd__JitAnswer answer = PROFD__JIT_ANSWER__INIT;
        answer.rule = &rule;
        answer.role = PROFD__JIT_ANSWER__ROLE__CALL_SITE;
        answer.identity = 1;
        answer.n_frames = runtime ? 2 : 0;
        answer.frames = (Profd__JitFrame *[]){&frame, &frame};
        Profd__JitReply reply = PROFD__JIT_REPLY__INIT;
        reply.description = &description;
        reply.n_answers = 1;
        reply.answers = &(Profd__JitAnswer *){&answer};
        reply.n_counters = description.n_counter_masks;
        reply.counters = &(uint32_t){0};
        reply.is_first_epoch = true;
        GByteArray *input = seed_add(seeds, &thread, sizeof thread);
        for (int i = 0; i < 6; i++)
            framing_append(input, &reply.base);
    }
}

const struct target target = {run, seed, &profd__jit_reply__descriptor, sizeof(struct thread)};
