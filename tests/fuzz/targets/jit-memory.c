/* Fuzzes the readers of HotSpot's and V8's memory, on that of a real JVM and a real Node. An input
 * picks a question, and spoils some of the reads that answer it. The daemon must accept the reply.
 * Addresses differ between runs, so a kept input repeats its fault often, but not always. */
#include "common/stream/dictionary.h"
#include "daemon/modules/rule-table.h"
#include "tests/fuzz/support/stopped-vm.h"
#include "tests/fuzz/support/target.h"
#include "worker/jit/jit-reader.h"
#include "worker/memory/process-memory.h"
#include "worker/protocol/channel.h"

#define DAMAGES_MAX 6
#define SEED_QUESTIONS 64

enum method {
    METHOD_NONE,
    METHOD_ADD,
    METHOD_SET,
    METHOD_REPEAT,
    METHOD_COUNT
};

struct damage {
    uint16_t read; /* counted from 0 */
    uint8_t method;
    uint8_t is_lasting; /* otherwise the next read of that address is right, as if it were torn */
    uint32_t offset;
    uint64_t value;
};

struct trial {
    uint8_t is_v8;
    uint8_t is_unknown_jit;
    uint8_t damages_start_up; /* if it is 1 */
    uint8_t question;
    uint8_t kind_change;
    int32_t address_change;
    struct damage damages[DAMAGES_MAX];
};

static const struct damage *damages; /* NULL while reads are right */
static uint64_t damaged_addresses[DAMAGES_MAX];
static unsigned read_count;

static void spoil(uint64_t address, void *bytes, size_t size)
{
    /* An earlier value makes a list or a chain into a loop. */
    static uint64_t earlier[256];
    for (size_t i = 0; damages && size && i < DAMAGES_MAX; i++) {
        const struct damage *damage = &damages[i];
        if (damage->read != read_count && !(damage->is_lasting && damaged_addresses[i] == address))
            continue;
        damaged_addresses[i] = address;
        size_t offset = size > sizeof(uint64_t) ? damage->offset % size : 0;
        size_t width = MIN(size - offset, sizeof(uint64_t));
        uint64_t word = 0;
        memcpy(&word, (uint8_t *)bytes + offset, width);
        uint64_t results[METHOD_COUNT] = {word, word + damage->value, damage->value,
                                          earlier[(uint8_t)(damage->read - damage->value)]};
        memcpy((uint8_t *)bytes + offset, &results[damage->method % METHOD_COUNT], width);
    }
    memcpy(&earlier[(uint8_t)read_count++], bytes, MIN(size, sizeof *earlier));
}

/* The linker's --wrap puts these between the readers and the memory. */
typeof(process_memory_read) __real_process_memory_read, __wrap_process_memory_read;
typeof(process_memory_try) __real_process_memory_try, __wrap_process_memory_try;
typeof(process_memory_number) __wrap_process_memory_number;

void __wrap_process_memory_read(struct process_memory *memory, uint64_t address, void *bytes,
                                size_t size)
{
    __real_process_memory_read(memory, address, bytes, size);
    if (!process_memory_has_failed(memory))
        spoil(address, bytes, size);
}

bool __wrap_process_memory_try(struct process_memory *memory, uint64_t address, void *bytes,
                               size_t size)
{
    bool is_read = __real_process_memory_try(memory, address, bytes, size);
    if (is_read)
        spoil(address, bytes, size);
    return is_read;
}

uint64_t __wrap_process_memory_number(struct process_memory *memory, uint64_t address,
                                      unsigned width)
{
    uint64_t number = 0;
    __wrap_process_memory_read(memory, address, &number, width);
    return number;
}

static void check_reply(const Profd__JitReply *reply)
{
    g_assert_cmpuint(reply->n_answers, ==, 1);
    g_assert_cmpuint(profd__jit_reply__get_packed_size(reply), <, WORKER_MESSAGE_MAX_BYTES / 16);
    const Profd__JitAnswer *answer = reply->answers[0];
    g_assert_cmpuint(answer->n_frames, <=, answer->has_failed ? 0 : INLINE_MAX_DEPTH);
    for (size_t i = 0; i < answer->n_frames; i++)
        g_assert_cmpuint(strlen(answer->frames[i]->name), >, 0);
    scoped(rule_table) rules = rule_table_new();
    g_assert_true(!answer->rule || rule_table_intern(rules, answer->rule));
}

static struct jit_reader *open_reader(const struct stopped_vm *vm, bool is_unknown_jit)
{
    return jit_reader_new(is_unknown_jit ? &(Profd__JitStart){0} : &vm->start, dup(vm->memory_fd));
}

static void run(struct input input)
{
    struct trial trial = TAKE(&input, struct trial);
    const struct stopped_vm *vm = stopped_vm(trial.is_v8 & 1 ? RUNTIME_V8 : RUNTIME_HOTSPOT);
    Profd__JitQuestion question =
        g_array_index(vm->questions, Profd__JitQuestion, trial.question % vm->questions->len);
    question.kind = (question.kind + trial.kind_change) % 8;
    question.address += trial.address_change;

    /* Starting up is slow, so most inputs share a reader. */
    static struct jit_reader *shared[2];
    scoped(jit_reader) own = trial.is_unknown_jit == 1 || trial.damages_start_up == 1
                                 ? open_reader(vm, trial.is_unknown_jit == 1)
                                 : NULL;
    struct jit_reader **reader = own ? &own : &shared[trial.is_v8 & 1];
    if (!*reader)
        jit_reader_answer(*reader = open_reader(vm, false), &(Profd__JitRequest){0});

    read_count = 0;
    memset(damaged_addresses, 0, sizeof damaged_addresses);
    damages = trial.damages;
    Profd__JitRequest request = {.n_questions = 1, .questions = &(Profd__JitQuestion *){&question}};
    check_reply(jit_reader_answer(*reader, &request));
    damages = NULL;
}

static void seed(GPtrArray *seeds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (unsigned i = 0; i < 2 * SEED_QUESTIONS; i++) {
        struct trial trial;
        memset(&trial, 0, sizeof trial);
        trial.is_v8 = i % 2;
        trial.question = i / 2;
        trial.is_unknown_jit = i / 2 == 1;
        trial.damages_start_up = i / 2 % 16 == 2;
        trial.damages[0].read = g_rand_int_range(random, 0, 100);
        trial.damages[0].method = g_rand_int_range(random, 0, METHOD_COUNT);
        trial.damages[0].value = g_rand_int_range(random, -8, 8);
        seed_add(seeds, &trial, sizeof trial);
    }
}

const struct target target = {.run = run, .seed = seed, .has_offsets = true};
