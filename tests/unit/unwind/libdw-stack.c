#include "tests/unit/unwind/libdw-stack.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>

struct libdw_process {
    Dwfl *dwfl;
    pid_t tid;

    /* These two are set while a snapshot is being unwound. */
    const struct snapshot *snapshot;
    struct frame_list *frames;
};

static pid_t next_thread(G_GNUC_UNUSED Dwfl *dwfl, void *process, void **thread)
{
    if (*thread)
        return 0;
    *thread = process;
    return ((struct libdw_process *)process)->tid;
}

static bool read_word(G_GNUC_UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *process)
{
    const struct stack_run *run = &((struct libdw_process *)process)->snapshot->run;
    if (run->size < sizeof *word || address - run->address > run->size - sizeof *word)
        return false;
    memcpy(word, run->bytes + (address - run->address), sizeof *word);
    return true;
}

static bool set_registers(Dwfl_Thread *thread, void *process)
{
    const struct snapshot *snapshot = ((struct libdw_process *)process)->snapshot;
    return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, snapshot->state.registers);
}

/* The standard search would also ask debuginfod servers. */
static int find_no_debug_file(G_GNUC_UNUSED Dwfl_Module *module, G_GNUC_UNUSED void **data,
                              G_GNUC_UNUSED const char *name, G_GNUC_UNUSED Dwarf_Addr base,
                              G_GNUC_UNUSED const char *file, G_GNUC_UNUSED const char *link,
                              G_GNUC_UNUSED GElf_Word crc, G_GNUC_UNUSED char **found)
{
    return -1;
}

struct libdw_process *libdw_process_new(pid_t tid)
{
    static const Dwfl_Callbacks files = {
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = find_no_debug_file,
    };
    static const Dwfl_Thread_Callbacks threads = {
        .next_thread = next_thread,
        .memory_read = read_word,
        .set_initial_registers = set_registers,
    };
    struct libdw_process *process = g_new(struct libdw_process, 1);
    *process = (struct libdw_process){.dwfl = dwfl_begin(&files), .tid = tid};
    if (dwfl_linux_proc_report(process->dwfl, tid) != 0 ||
        dwfl_report_end(process->dwfl, NULL, NULL) != 0 ||
        !dwfl_attach_state(process->dwfl, NULL, tid, &threads, process))
        g_clear_pointer(&process, libdw_process_free);
    return process;
}

void libdw_process_free(struct libdw_process *process)
{
    dwfl_end(process->dwfl);
    g_free(process);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct libdw_process *process = context;
    struct frame_list *frames = process->frames;
    Dwarf_Addr address;
    bool is_activation;
    if (frames->count == UNWIND_MAX_FRAMES || !dwfl_frame_pc(frame, &address, &is_activation))
        return DWARF_CB_ABORT;

    frames->frames[frames->count++].location = (struct location *)(address - !is_activation);
    return DWARF_CB_OK;
}

static int add_frames(Dwfl_Thread *thread, void *process)
{
    dwfl_thread_getframes(thread, add_frame, process);
    return DWARF_CB_OK;
}

void libdw_process_unwind(struct libdw_process *process, const struct snapshot *snapshot,
                          struct frame_list *frames)
{
    process->snapshot = snapshot;
    process->frames = frames;
    frames->count = 0;
    dwfl_getthreads(process->dwfl, add_frames, process);
}

bool libdw_process_has_cfi(struct libdw_process *process, uint64_t address)
{
    Dwarf_Addr bias = 0;
    Dwarf_CFI *cfi = dwfl_module_eh_cfi(dwfl_addrmodule(process->dwfl, address), &bias);
    Dwarf_Frame *frame = NULL;
    bool found = cfi && dwarf_cfi_addrframe(cfi, address - bias, &frame) == 0;
    free(frame);
    return found;
}

char *libdw_process_describe(struct libdw_process *process, uint64_t address)
{
    Dwfl_Module *module = dwfl_addrmodule(process->dwfl, address);
    Dwarf_Addr bias = 0;
    dwfl_module_getelf(module, &bias);
    const char *path = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    return g_strdup_printf("%s\t%" G_GINT64_MODIFIER "x", path ?: "", address - bias);
}
