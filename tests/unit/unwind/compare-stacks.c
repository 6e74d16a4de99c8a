/*
 * compare-stacks SAMPLES PERIOD_US COMMAND...: samples the command, and gives each sample's
 * registers and stack bytes to our unwinder and to libdw's. Each sample's output line says whether
 * our stack is complete, how many frames we found, how many libdw found, and on how many the two
 * agree. For the last frame that they agree on, it then gives whether the frame has CFI, its file
 * and its address.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/unwind/libdw-stack.h"
#include "tests/unit/unwind/stopped-thread.h"
#include "tests/unit/unwind/tracer.h"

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
