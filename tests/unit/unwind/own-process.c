#include "tests/unit/unwind/own-process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "daemon/modules/rule-table.h"
#include "daemon/runtimes/go/go-runtime.h"
#include "worker/rules/rule-reader.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct elf_file *file;
    struct rule_reader *reader;
    struct rule_table *table;
};

struct own_process {
    GArray *mappings;
};

__attribute__((no_sanitize("address"))) size_t snapshot_take(struct snapshot *snapshot,
                                                             const ucontext_t *context,
                                                             uintptr_t top, uint8_t *bytes,
                                                             size_t room)
{
    static const int order[REGISTER_COUNT] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        snapshot->state.registers[i] = context->uc_mcontext.gregs[order[i]];
    uintptr_t bottom = snapshot->state.registers[REGISTER_SP] - RED_ZONE_BYTES;
    snapshot->run = (struct stack_run){bottom, bytes, MIN(top - bottom, room)};
    snapshot->state.runs = &snapshot->run;
    snapshot->state.run_count = 1;
    snapshot->state.is_32_bit = false;
    /* A sanitizer would abort memcpy() at the guard bytes that it puts on the stack. */
    for (size_t i = 0; i < snapshot->run.size; i++)
        bytes[i] = ((const volatile uint8_t *)bottom)[i];
    return snapshot->run.size;
}

uintptr_t own_stack_top(void)
{
    pthread_attr_t attributes;
    void *bottom;
    size_t size;
    g_assert_cmpint(pthread_getattr_np(pthread_self(), &attributes), ==, 0);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return (uintptr_t)bottom + size;
}

static int find_debug_file(void *path, G_GNUC_UNUSED enum debug_file_kind kind,
                           G_GNUC_UNUSED const char *name, unsigned index)
{
    return path && index == 0 ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static int open_mapping(pid_t pid, const struct mapping *mapping, const char *line)
{
    if (!g_str_has_suffix(line, "[vdso]"))
        return strchr(line, '/') ? open(strchr(line, '/'), O_RDONLY | O_CLOEXEC) : -1;
    size_t size = mapping->end - mapping->start;
    g_autofree void *image = g_malloc(size);
    ssize_t copied = process_vm_readv(pid, &(struct iovec){image, size}, 1,
                                      &(struct iovec){(void *)mapping->start, size}, 1, 0);
    int fd = memfd_create("vdso", MFD_CLOEXEC);
    g_assert_cmpint(write(fd, image, MAX(copied, 0)), >=, 0);
    return fd;
}

struct own_process *own_process_new(const char *debug_path)
{
    g_autofree char *maps = NULL;
    g_assert_true(g_file_get_contents("/proc/self/maps", &maps, NULL, NULL));
    return own_process_from_maps(getpid(), maps, debug_path);
}

struct own_process *own_process_from_maps(pid_t pid, const char *maps, const char *debug_path)
{
    struct own_process *process = g_new(struct own_process, 1);
    process->mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    g_auto(GStrv) lines = g_strsplit(maps, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *rest = strstr(*line, " r-xp ");
        if (!rest)
            continue;
        struct mapping mapping = {.offset = g_ascii_strtoull(rest + 6, NULL, 16)};
        mapping.start = g_ascii_strtoull(*line, &rest, 16);
        mapping.end = g_ascii_strtoull(rest + 1, NULL, 16);
        mapping.file = elf_file_open(open_mapping(pid, &mapping, *line), NULL);
        if (!mapping.file)
            continue;
        mapping.reader = rule_reader_new(mapping.file, find_debug_file, (void *)debug_path);
        mapping.table = rule_table_new();
        g_array_append_val(process->mappings, mapping);
    }
    return process;
}

void own_process_free(struct own_process *process)
{
    for (guint i = 0; i < process->mappings->len; i++) {
        struct mapping *mapping = &g_array_index(process->mappings, struct mapping, i);
        rule_table_free(mapping->table);
        rule_reader_free(mapping->reader);
        elf_file_free(mapping->file);
    }
    g_array_unref(process->mappings);
    g_free(process);
}

static struct code find_code(void *context, uint64_t address)
{
    GArray *mappings = context;
    for (guint i = 0; i < mappings->len; i++) {
        struct mapping *mapping = &g_array_index(mappings, struct mapping, i);
        if (address < mapping->start || address >= mapping->end)
            continue;
        uint64_t offset = address - mapping->start + mapping->offset;
        if (!rule_table_find(mapping->table, offset))
            g_assert_true(
                rule_table_add(mapping->table, rule_reader_read(mapping->reader, &offset, 1)));
        return (struct code){(struct location *)address, rule_table_find(mapping->table, offset),
                             false};
    }
    return (struct code){0};
}

/* A role means something only to its own runtime, and only Go's change how a frame is left. */
static enum runtime_step step_go(void *, const struct unwind_rule *rule,
                                 struct unwind_cursor *cursor)
{
    if (rule->runtime != RUNTIME_GO)
        return RUNTIME_STEP_BY_RULE;
    return go_runtime.step(NULL, rule, NULL, cursor);
}

enum unwind_result own_process_unwind(struct own_process *process, const struct snapshot *snapshot,
                                      struct frame_list *frames)
{
    frames->count = 0;
    struct unwind_hooks hooks = {find_code, step_go, process->mappings, NULL};
    return unwind(&snapshot->state, &hooks, &(struct unwind_cursor){0}, frames);
}
