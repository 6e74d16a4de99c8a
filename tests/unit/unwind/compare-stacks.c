/*
 * compare-stacks SAMPLES PERIOD_US COMMAND...: samples the command, and gives each sample's
 * registers and stack bytes to our unwinder and to libdw's. Each sample's output line says whether
 * our stack is complete, how many frames we found, how many libdw found, and on how many the two
 * agree. For the last frame that they agree on, it then gives whether the frame has CFI, its file
 * and its address.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "tests/unit/unwind/libdw-stack.h"
#include "tests/unit/unwind/tracer.h"

#define STACK_MAX_BYTES (8 << 20)

/* The two unwinders of a thread. They stay valid while the thread maps the same code. */
struct unwinders {
    char *code_maps;
    struct own_process *ours;
    struct libdw_process *libdw;
};

struct comparison {
    uint64_t samples_left;
    GHashTable *threads; /* struct unwinders by thread id */
    struct frame_list ours;
    struct frame_list libdw;
    uint8_t stack[STACK_MAX_BYTES];
};

static void unwinders_free(void *pointer)
{
    struct unwinders *unwinders = pointer;
    g_free(unwinders->code_maps);
    own_process_free(unwinders->ours);
    g_clear_pointer(&unwinders->libdw, libdw_process_free);
    g_free(unwinders);
}

static struct unwinders *unwinders_of(GHashTable *threads, pid_t tid, char **maps)
{
    g_autoptr(GString) code = g_string_new("");
    for (char **line = maps; *line; line++)
        if (strstr(*line, " r-xp "))
            g_string_append_printf(code, "%s\n", *line);

    struct unwinders *unwinders = g_hash_table_lookup(threads, GINT_TO_POINTER(tid));
    if (unwinders && strcmp(unwinders->code_maps, code->str) == 0)
        return unwinders;
    unwinders = g_new(struct unwinders, 1);
    *unwinders = (struct unwinders){
        g_strdup(code->str), own_process_from_maps(tid, code->str, NULL), libdw_process_new(tid)};
    g_hash_table_insert(threads, GINT_TO_POINTER(tid), unwinders);
    return unwinders;
}

static GStrv read_maps(pid_t tid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", tid);
    g_autofree char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return g_strsplit(text ?: "", "\n", -1);
}

/* Returns the line of `maps` whose mapping contains `address`, or NULL. */
static const char *find_mapping(char **maps, uint64_t address, uint64_t *start, uint64_t *end)
{
    for (char **line = maps; *line && **line; line++) {
        char *rest;
        *start = g_ascii_strtoull(*line, &rest, 16);
        *end = g_ascii_strtoull(rest + 1, NULL, 16);
        if (address >= *start && address < *end)
            return *line;
    }
    return NULL;
}

/* Truncates the stack at the first address outside code. With wrong CFI, libdw accepts any number
 * as a return address, and continues from there. */
static void cut_outside_code(char **maps, struct frame_list *frames)
{
    for (size_t i = 1; i < frames->count; i++) {
        uint64_t start, end;
        const char *line = find_mapping(maps, (uintptr_t)frames->frames[i].location, &start, &end);
        if (!line || !strstr(line, " r-xp "))
            frames->count = i;
    }
}

/* Copies the stack up to the end of its mapping. Returns false if the thread was killed
 * meanwhile. */
static bool take_snapshot(pid_t tid, char **maps, uint8_t *bytes, struct snapshot *snapshot)
{
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0)
        return false;
    *snapshot = (struct snapshot){
        .state.registers = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
                            r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip},
        .state.runs = &snapshot->run,
        .state.run_count = 1,
    };
    uint64_t start, end;
    if (!find_mapping(maps, r.rsp, &start, &end))
        return false;
    start = MAX(start, r.rsp - RED_ZONE_BYTES);
    size_t size = MIN(end - start, STACK_MAX_BYTES);
    snapshot->run = (struct stack_run){start, bytes, size};
    return process_vm_readv(tid, &(struct iovec){bytes, size}, 1,
                            &(struct iovec){(void *)start, size}, 1, 0) == (ssize_t)size;
}

static bool compare(void *context, pid_t tid)
{
    struct comparison *comparison = context;
    g_auto(GStrv) maps = read_maps(tid);
    struct snapshot snapshot;
    struct unwinders *unwinders = unwinders_of(comparison->threads, tid, maps);
    if (!unwinders->libdw || !take_snapshot(tid, maps, comparison->stack, &snapshot))
        return true;

    struct frame_list *ours = &comparison->ours, *libdw = &comparison->libdw;
    bool is_whole = own_process_unwind(unwinders->ours, &snapshot, ours) == UNWIND_WHOLE;
    libdw_process_unwind(unwinders->libdw, &snapshot, libdw);
    cut_outside_code(maps, libdw);
    size_t agreed = 0;
    while (agreed < MIN(ours->count, libdw->count) &&
           ours->frames[agreed].location == libdw->frames[agreed].location)
        agreed++;

    uint64_t last = (uintptr_t)libdw->frames[agreed ? agreed - 1 : 0].location;
    g_autofree char *place = libdw_process_describe(unwinders->libdw, last);
    printf("%d\t%zu\t%zu\t%zu\t%d\t%s\n", is_whole, ours->count, libdw->count, agreed,
           libdw_process_has_cfi(unwinders->libdw, last), place);
    return --comparison->samples_left > 0;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, >, 3);
    g_autofree struct comparison *comparison = g_new0(struct comparison, 1);
    g_autoptr(GHashTable) threads = g_hash_table_new_full(NULL, NULL, NULL, unwinders_free);
    comparison->samples_left = g_ascii_strtoull(argv[1], NULL, 10);
    comparison->threads = threads;
    uint64_t period_ns = g_ascii_strtoull(argv[2], NULL, 10) * 1000;
    return tracer_run(argv + 3, period_ns, compare, comparison) ? EXIT_SUCCESS : EXIT_FAILURE;
}
