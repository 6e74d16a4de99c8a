#include "daemon/capture/capture-program.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/capture/bpf/capture.h"
#include "daemon/capture/kernel-support.h"
#include "daemon/labels/programs.h"
#include "daemon/os/log.h"

#include "daemon/capture/bpf/capture.skel.h"
#include "daemon/os/procfs/system.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct capture_program {
    struct capture_skeleton *skeleton;
    bool has_rates;
};

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    if (level != LIBBPF_WARN)
        return 0;
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    for (char **line = lines; *line; line++)
        log_line(LOG_DEBUG, "%s", *line);
    return 0;
}

static bool check_kernel(GError **error)
{
    struct utsname system;
    uname(&system);
    if (kernel_can_freeze(system.release, system.version))
        return error_set(error, ERROR_FAILED,
                         "Linux %s can freeze when BPF copies a stack: upgrade to 6.1.36, 6.3.10 "
                         "or later",
                         system.release);
    if (access(KERNEL_BTF, R_OK) < 0)
        return error_set(error, ERROR_FAILED,
                         "the kernel has no BTF (" KERNEL_BTF
                         "): use one built with CONFIG_DEBUG_INFO_BTF");
    return true;
}

/* Returns the offset of a per-CPU variable in each CPU's area, or -1. */
static int64_t per_cpu_offset(const struct btf *btf, const char *name)
{
    int id = btf__find_by_name_kind(btf, ".data..percpu", BTF_KIND_DATASEC);
    const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;
    for (size_t i = 0; section && i < btf_vlen(section); i++) {
        const struct btf_var_secinfo *variable = &btf_var_secinfos(section)[i];
        uint32_t name_offset = btf__type_by_id(btf, variable->type)->name_off;
        if (g_str_equal(btf__name_by_offset(btf, name_offset), name))
            return variable->offset;
    }
    return -1;
}

static int64_t find_kvm_steal_offset(void)
{
    struct btf *btf = btf__parse_raw(KERNEL_BTF);
    int64_t steal = btf ? per_cpu_offset(btf, "steal_time") : -1;
    int64_t queue = btf ? per_cpu_offset(btf, "runqueues") : -1;
    btf__free(btf);
    return steal < 0 || queue < 0 ? 0 : steal - queue;
}

/* Programs that share a stem get the largest of their limits. */
static void add_program_stem(void *map, uint32_t stem, uint32_t max_bytes)
{
    uint32_t known = 0;
    if (bpf_map_lookup_elem(bpf_map__fd(map), &stem, &known) < 0 || known < max_bytes)
        bpf_map_update_elem(bpf_map__fd(map), &stem, &max_bytes, BPF_ANY);
}

struct capture_program *capture_program_load(GError **error)
{
    if (!check_kernel(error))
        return NULL;
    libbpf_set_print(log_libbpf);

    scoped(capture_program) program = g_new0(struct capture_program, 1);
    struct capture_skeleton *skeleton = program->skeleton = capture_skeleton__open();
    if (!skeleton)
        return error_from_errno(error, "cannot open the BPF program");
    skeleton->rodata->own_namespace = procfs_own_pid_namespace();
    skeleton->rodata->python_secret = (uint64_t)g_random_int() << 32 | g_random_int();
    skeleton->rodata->reads_python = !g_getenv("PROFD_NO_PYTHON");
    skeleton->rodata->kvm_steal_offset = find_kvm_steal_offset();
    bpf_map__set_max_entries(skeleton->maps.cpu_states, libbpf_num_possible_cpus());
    if (capture_skeleton__load(skeleton) < 0 || capture_skeleton__attach(skeleton) < 0)
        return error_from_errno(error, "the kernel refused the BPF program, which needs Linux 5.17 "
                                       "and CAP_SYS_ADMIN (PROFD_DEBUG=1 shows its reasons)");
    programs_list_stems(add_program_stem, skeleton->maps.program_stems);
    malloc_trim(0); /* parsing the kernel's BTF used megabytes */
    return g_steal_pointer(&program);
}

void capture_program_free(struct capture_program *program)
{
    capture_skeleton__destroy(program->skeleton);
    g_free(program);
}

bool capture_program_connect(struct capture_program *program, int cpu, int clock_fd, int sample_fd,
                             int sideband_fd, GError **error)
{
    struct capture_skeleton *skeleton = program->skeleton;
    if (bpf_map_update_elem(bpf_map__fd(skeleton->maps.sample_rings), &cpu, &sample_fd, 0) < 0 ||
        bpf_map_update_elem(bpf_map__fd(skeleton->maps.sideband_rings), &cpu, &sideband_fd, 0) <
            0 ||
        ioctl(clock_fd, PERF_EVENT_IOC_SET_BPF, bpf_program__fd(skeleton->progs.on_tick)) < 0)
        return error_from_errno(error, "cannot run the BPF program on CPU %d", cpu);
    return true;
}

static struct capture_rate rate_of(uint32_t frequency_hz, bool inherited)
{
    return (struct capture_rate){
        .period_ns = frequency_hz ? NS_PER_S / frequency_hz : 0,
        .slot = g_bit_storage(frequency_hz),
        .inherited = inherited,
    };
}

void capture_program_set_clock(struct capture_program *program, uint32_t clock_hz, uint32_t base_hz)
{
    program->skeleton->bss->tick_period_ns = rate_of(clock_hz, false).period_ns;
    program->skeleton->bss->base_rate = rate_of(base_hz, false);
    program->skeleton->bss->base_rate.slot = 0;
}

void capture_program_set_stopped(struct capture_program *program, bool stopped)
{
    program->skeleton->bss->started_ns = stopped ? UINT64_MAX : (uint64_t)clock_boot_ns();
}

void capture_program_set_rates(struct capture_program *program, const struct process_rate *rates,
                               size_t count)
{
    int map = bpf_map__fd(program->skeleton->maps.rates);
    g_autoptr(GHashTable) unwanted = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < count; i++)
        if (!rates[i].frequency_hz)
            g_hash_table_add(unwanted, GUINT_TO_POINTER(rates[i].pid));
    program->has_rates = g_hash_table_size(unwanted) < count;

    /* Deletes the entries of processes that no longer have a rate. Forks add entries meanwhile, so
     * the number of steps is limited. Each step continues from the last key that was kept. */
    uint32_t kept = 0;
    uint32_t pid = 0;
    for (int step = 0; step < 2 * CAPTURE_RATES_MAX; step++) {
        if (bpf_map_get_next_key(map, kept ? &kept : NULL, &pid) < 0)
            break;
        if (program->has_rates && !g_hash_table_contains(unwanted, GUINT_TO_POINTER(pid)))
            kept = pid;
        else
            bpf_map_delete_elem(map, &pid);
    }

    for (size_t i = 0; i < count; i++) {
        struct capture_rate rate = rate_of(rates[i].frequency_hz, rates[i].inherited);
        if (rate.period_ns)
            bpf_map_update_elem(map, &rates[i].pid, &rate, BPF_ANY);
    }
}

void capture_program_drop_rate(struct capture_program *program, uint32_t pid)
{
    if (program->has_rates)
        bpf_map_delete_elem(bpf_map__fd(program->skeleton->maps.rates), &pid);
}

int capture_program_jit_probes_fd(const struct capture_program *program)
{
    return bpf_map__fd(program->skeleton->maps.jit_probes);
}

bool capture_program_set_jit_probe(struct capture_program *program, uint32_t pid,
                                   const struct jit_probe *probe)
{
    int map = capture_program_jit_probes_fd(program);
    return (probe ? bpf_map_update_elem(map, &pid, probe, BPF_ANY)
                  : bpf_map_delete_elem(map, &pid)) == 0;
}

uint64_t capture_program_take_lost(struct capture_program *program)
{
    return __atomic_exchange_n(&program->skeleton->bss->samples_lost, 0, __ATOMIC_RELAXED);
}
