#include "tests/fuzz/support/stopped-vm.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/js-script.h"
#include "daemon/capture/bpf/jit-records.h"
#include "worker/elf/jit-file.h"
#include "worker/jit/jit-reader.h"

#define KIND(name) PROFD__JIT_QUESTION__KIND__##name
#define WARM_UP_BYTES 100000
#define STACK_WORDS 2048

static void die_with_parent(void *)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static GPid run_and_stop(enum runtime_id runtime)
{
    char *java[] = {"java", "-XX:-UsePerfData", SEED_FOLDER "/Stalled.java", NULL};
    char *node[] = {"node", SEED_FOLDER "/stalled.cjs", NULL};
    GPid pid;
    int output;
    g_autoptr(GError) error = NULL;
    g_spawn_async_with_pipes(NULL, runtime == RUNTIME_V8 ? node : java, NULL,
                             G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, die_with_parent, NULL,
                             &pid, NULL, &output, NULL, &error);
    g_assert_no_error(error);
    static char bytes[WARM_UP_BYTES];
    g_assert_cmpuint(fread(bytes, 1, sizeof bytes, fdopen(output, "r")), ==, sizeof bytes);
    g_usleep(G_USEC_PER_SEC / 5);
    kill(pid, SIGSTOP);
    g_assert_cmpint(waitpid(pid, NULL, WUNTRACED), ==, pid);
    return pid;
}

static char *read_text(GPid pid, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void find_file(GPid pid, Profd__JitStart *start)
{
    g_autofree char *maps = read_text(pid, "maps");
    g_auto(GStrv) lines = g_strsplit(maps, "\n", 0);
    uint64_t largest = 0;
    for (char **line = lines; **line; line++) {
        char *rest;
        uint64_t from = g_ascii_strtoull(*line, &rest, 16);
        uint64_t size = g_ascii_strtoull(rest + 1, &rest, 16) - from;
        if (!g_str_has_prefix(rest, " r-xp ") || !strchr(rest, '/') || size <= largest)
            continue;
        scoped(elf_file) file = elf_file_open(open(strchr(rest, '/'), O_RDONLY | O_CLOEXEC), NULL);
        if (!file || jit_file_runtime(file) != start->runtime)
            continue;
        largest = size;
        g_free(start->symbols.data);
        start->file_address = from - g_ascii_strtoull(rest + strlen(" r-xp "), NULL, 16);
        start->symbols.data =
            g_bytes_unref_to_data(jit_file_list_symbols(file, start->runtime), &start->symbols.len);
    }
    g_assert_cmpuint(largest, >, 0);
}

struct search {
    struct stopped_vm *vm;
    struct jit_reader *reader;
    Profd__JitDescription description;
};

static void try(struct search *search, Profd__JitQuestion question, int kind, uint64_t address)
{
    question.kind = kind;
    question.address = address;
    Profd__JitRequest request = {.n_questions = 1, .questions = &(Profd__JitQuestion *){&question}};
    if (!jit_reader_answer(search->reader, &request)->answers[0]->has_failed)
        g_array_append_val(search->vm->questions, question);
}

static uint64_t field(const struct search *search, uint64_t object, int offset)
{
    uint64_t word = 0;
    return pread(search->vm->memory_fd, &word, sizeof word, (off_t)(object - 1 + offset)) > 0 ? word
                                                                                              : 0;
}

/* Takes `word` for a saved frame pointer, and asks about the frame that it points to. */
static void ask_about_frame(struct search *search, const uint64_t *word)
{
    const Profd__JitDescription *facts = &search->description;
    Profd__JitQuestion question = PROFD__JIT_QUESTION__INIT;
    uint64_t frame = word[0] + 1;
    if (search->vm->start.runtime == RUNTIME_HOTSPOT) {
        try(search, question, KIND(RETURN), word[1]);
        try(search, question, KIND(INTERRUPTED), word[1]);
        question.function = field(search, frame, -24);
        try(search, question, KIND(FUNCTION), field(search, frame, -64));
        return;
    }
    uint64_t shared =
        field(search, field(search, frame, V8_FRAME_FUNCTION), (int)facts->shared_offset);
    uint64_t script = field(search, shared, (int)facts->script_offset);
    if (!script)
        return;
    question.function = shared;
    question.literal_id = field(search, shared, (int)facts->literal_id_offset);
    question.script_id = field(search, script, JS_SCRIPT_ID) >> 32;
    question.source_length =
        field(search, field(search, script, JS_SCRIPT_SOURCE), JS_STRING_LENGTH);
    try(search, question, KIND(FUNCTION), field(search, frame, V8_FRAME_BYTECODE_OFFSET) >> 32);
    try(search, question, KIND(JS_RETURN), word[1]);
    try(search, question, KIND(JS_INTERRUPTED), word[1]);
    try(search, question, KIND(INTERRUPTED), word[1]);
}

static void find_questions(GPid pid, struct stopped_vm *vm)
{
    scoped(jit_reader) reader = jit_reader_new(&vm->start, dup(vm->memory_fd));
    const Profd__JitReply *first = jit_reader_answer(reader, &(Profd__JitRequest){0});
    g_assert_nonnull(first->description);
    struct search search = {vm, reader, *first->description};

    g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(tasks, 0, NULL);
    for (const char *tid; (tid = g_dir_read_name(folder));) {
        g_autofree char *name = g_strdup_printf("task/%s/syscall", tid);
        g_autofree char *text = read_text(pid, name);
        *strrchr(text, ' ') = 0; /* the last two numbers are the stack pointer and the address */
        uint64_t stack[STACK_WORDS];
        ssize_t size = pread(vm->memory_fd, stack, sizeof stack,
                             (off_t)g_ascii_strtoull(strrchr(text, ' '), NULL, 16));
        for (ssize_t i = 0; i + 1 < size / (ssize_t)sizeof *stack; i++)
            ask_about_frame(&search, stack + i);
    }
    g_assert_cmpuint(vm->questions->len, >=, 8);
}

const struct stopped_vm *stopped_vm(enum runtime_id runtime)
{
    static struct stopped_vm both[2];
    struct stopped_vm *vm = &both[runtime == RUNTIME_V8];
    if (vm->questions)
        return vm;
    GPid pid = run_and_stop(runtime);
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    *vm = (struct stopped_vm){PROFD__JIT_START__INIT, open(path, O_RDONLY | O_CLOEXEC),
                              g_array_new(FALSE, FALSE, sizeof(Profd__JitQuestion))};
    vm->start.runtime = runtime;
    find_file(pid, &vm->start);
    find_questions(pid, vm);
    return vm;
}
