#include "worker/jit/jit-reader.h"

#include "common/runtime-id.h"
#include "worker/arch/generated.h"
#include "worker/jit/vm-reader.h"

#define KIND(name) PROFD__JIT_QUESTION__KIND__##name
/* A reply stops growing at this size, and the daemon asks the remaining questions again. */
#define REPLY_ENOUGH_BYTES (128u << 10)
/* These bound the time that hostile memory can take. The largest need is to index a script. */
#define OPEN_MAX_PAGES 8192
#define QUESTION_MAX_PAGES 20000

struct jit_reader {
    struct process_memory *memory;
    struct vm_symbols *symbols;
    const struct vm_reader *vm; /* NULL for any other JIT */
    void *state;                /* NULL until the virtual machine has started up */
    bool is_v8;                 /* even if it is refused: every version builds its frames alike */

    Profd__JitReply reply;
    Profd__JitDescription description;
    char *refusal;
    GPtrArray *answers;
};

struct jit_reader *jit_reader_new(const Profd__JitStart *start, int memory_fd)
{
    struct jit_reader *reader = g_new0(struct jit_reader, 1);
    reader->memory = process_memory_new(memory_fd);
    reader->symbols = vm_symbols_new(start);
    reader->vm = start->runtime == RUNTIME_HOTSPOT ? &hotspot_reader
                 : start->runtime == RUNTIME_V8    ? &v8_reader
                                                   : NULL;
    reader->is_v8 = start->runtime == RUNTIME_V8;
    reader->answers = g_ptr_array_new_with_free_func(answer_free);
    return reader;
}

void jit_reader_free(struct jit_reader *reader)
{
    if (reader->state)
        reader->vm->close(reader->state);
    g_ptr_array_unref(reader->answers);
    g_free(reader->refusal);
    vm_symbols_free(reader->symbols);
    process_memory_free(reader->memory);
    g_free(reader);
}

static void open_machine(struct jit_reader *reader)
{
    profd__jit_description__init(&reader->description);
    reader->description.refusal = NULL;
    process_memory_begin(reader->memory, OPEN_MAX_PAGES);
    reader->state = reader->vm->open(reader->memory, reader->symbols, &reader->description);
    reader->refusal = reader->description.refusal;
    if (reader->refusal)
        reader->vm = NULL;
    if (reader->refusal || reader->state)
        reader->reply.description = &reader->description;
}

static bool is_return(const Profd__JitQuestion *question)
{
    return question->kind == KIND(RETURN) || question->kind == KIND(JS_RETURN) ||
           question->kind == KIND(OTHER_RETURN);
}

static bool has_same_code(struct process_memory *memory, const Profd__JitQuestion *question)
{
    uint64_t address = question->address - (is_return(question) ? sizeof question->code_bytes : 0);
    return !question->code_bytes || process_memory_word(memory, address) == question->code_bytes;
}

/* Even a JVM that is refused tells whether it was started with -XX:+PreserveFramePointer. */
static bool keeps_frame_pointers(const struct jit_reader *reader)
{
    uint64_t flag = vm_symbols_find(reader->symbols, HOTSPOT_KEEPS_FRAME_POINTERS).address;
    return reader->refusal && flag && process_memory_byte(reader->memory, flag);
}

static bool answer_unknown_jit(const struct jit_reader *reader, const Profd__JitQuestion *question,
                               struct answer *answer)
{
    struct process_memory *memory = reader->memory;
    struct code_place place = {memory, 0, UINT64_MAX, question->address, is_return(question)};
    /* Code that is no longer mapped must fail, rather than have no caller. */
    process_memory_byte(memory, question->address - place.is_return_address);
    rule_builder_init(&answer->rule, PROFD__RULE__KIND__FRAME_POINTER);
    answer->has_rule = (place.is_return_address && keeps_frame_pointers(reader)) ||
                       arch_build_generated_rule(place, &answer->rule) ||
                       (question->kind == KIND(INTERRUPTED) && reader->is_v8 &&
                        arch_build_v8_rule(place, &answer->rule));
    answer->message.identity = 1;
    return question->kind <= KIND(RETURN) || question->kind >= KIND(OTHER_INTERRUPTED);
}

static struct answer *answer_one(struct jit_reader *reader, const Profd__JitQuestion *question)
{
    struct answer *answer = answer_new();
    process_memory_begin(reader->memory, QUESTION_MAX_PAGES);
    bool is_answered = has_same_code(reader->memory, question) &&
                       (!reader->vm || question->kind >= KIND(OTHER_INTERRUPTED)
                            ? answer_unknown_jit(reader, question, answer)
                            : reader->state && reader->vm->answer(reader->state, question, answer));
    answer_finish(answer, !is_answered || process_memory_has_failed(reader->memory) ||
                              process_memory_has_ended(reader->memory));
    return answer;
}

static GBytes *pack_answer(const struct answer *answer)
{
    uint8_t *bytes = g_malloc(profd__jit_answer__get_packed_size(&answer->message) + 1);
    return g_bytes_new_take(bytes, profd__jit_answer__pack(&answer->message, bytes));
}

/* Fails each answer whose names a second reading does not give again. */
static void confirm_names(struct jit_reader *reader, const Profd__JitRequest *request)
{
    process_memory_forget(reader->memory);
    for (guint i = 0; i < reader->answers->len; i++) {
        struct answer *answer = reader->answers->pdata[i];
        if (!answer->message.n_frames)
            continue;
        struct answer *again = answer_one(reader, request->questions[i]);
        g_autoptr(GBytes) first = pack_answer(answer);
        g_autoptr(GBytes) second = pack_answer(again);
        answer_free(again);
        answer_finish(answer, !g_bytes_equal(first, second));
    }
}

const Profd__JitReply *jit_reader_answer(struct jit_reader *reader,
                                         const Profd__JitRequest *request)
{
    Profd__JitReply *reply = &reader->reply;
    profd__jit_reply__init(reply);
    g_ptr_array_set_size(reader->answers, 0);
    process_memory_forget(reader->memory);
    if (reader->vm && !reader->state)
        open_machine(reader);

    size_t bytes = 0;
    for (size_t i = 0; i < request->n_questions && bytes < REPLY_ENOUGH_BYTES; i++) {
        struct answer *answer = answer_one(reader, request->questions[i]);
        bytes += profd__jit_answer__get_packed_size(&answer->message);
        g_ptr_array_add(reader->answers, answer);
    }
    if (reader->vm && reader->vm->moves_objects)
        confirm_names(reader, request);
    G_STATIC_ASSERT(offsetof(struct answer, message) == 0);
    reply->answers = (Profd__JitAnswer **)reader->answers->pdata;
    reply->n_answers = reader->answers->len;

    if (reader->vm && reader->state && reader->vm->read_epoch) {
        process_memory_forget(reader->memory);
        process_memory_begin(reader->memory, OPEN_MAX_PAGES);
        reader->vm->read_epoch(reader->state, reply);
    }
    reply->has_ended = process_memory_has_ended(reader->memory);
    return reply;
}
