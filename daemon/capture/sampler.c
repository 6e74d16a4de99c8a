#include "daemon/capture/sampler.h"

#include "common/clock.h"
#include "common/error.h"
#include "daemon/capture/cpu-table.h"
#include "daemon/capture/proc-steal.h"
#include "daemon/capture/ring-merge.h"
#include "daemon/capture/waits/tracer.h"
#include "daemon/os/log.h"
#include "daemon/os/procfs/system.h"
#include "proto/chunk.pb-c.h"

/* If a sideband ring has less room than its largest record, it may have dropped a record. */
#define SIDEBAND_RECORD_MAX_BYTES (PATH_MAX + 256)
/* Setting the period restarts the clock, so a slow clock might never tick. sampler_maintain()
 * therefore lets this many ticks pass before it sets the period again. */
#define ARMED_MIN_TICKS 8
/* The rescan of /proc after a sideband gap can take long enough to cause another gap. So gaps are
 * reported at most this often. */
#define GAP_REPORT_PAUSE_NS (500 * NS_PER_MS)

/* The waits that are open when a process is chosen are read early, since a virtual machine's cannot
 * be named until its worker has started. */
#define OPEN_WAITS_DELAY_MS 20

struct sampler {
    struct blocking_pool *pool;
    struct capture_program *program; /* NULL without BPF */
    char *why_no_bpf;
    struct proc_steal *steal; /* NULL with BPF */
    struct drain_scheduler *scheduler;
    struct cpu_table *cpus;
    struct tracer *tracer;   /* NULL while nobody asks for exact waits */
    struct sweeper *sweeper; /* NULL unless history keeps waits */
    char *why_no_sweeps;

    uint32_t base_hz;
    uint32_t clock_hz;
    int64_t armed_ns;
    bool running_fast;
    bool is_stopped;

    bool has_sideband_gap; /* and it has not been reported yet */
    int64_t next_gap_report_ns;

    struct wait_sink sink; /* all other events go to its handler too */
};

static void report(struct sampler *sampler, struct kernel_event event)
{
    wait_sink_send(&sampler->sink, &event);
}

static bool choose_capture(struct sampler *sampler, bool no_bpf, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!no_bpf && (sampler->program = capture_program_load(&failure)))
        return true;
    sampler->why_no_bpf = g_strdup(no_bpf ? "BPF is turned off" : failure->message);
    if (procfs_own_pid_namespace())
        return error_set(error, ERROR_FAILED,
                         "%s; inside a PID namespace profd needs BPF, or it would copy outsiders' "
                         "stacks",
                         sampler->why_no_bpf);
    return true;
}

/* Restarts every CPU's clock. The period is a few percent too long and too short in turn, so that
 * the ticks do not stay in step with a periodic load. Totals are not affected, because weights are
 * measured times. */
static void arm_clocks(struct sampler *sampler)
{
    if (sampler->program)
        capture_program_set_clock(sampler->program, sampler->clock_hz, sampler->base_hz);
    sampler->armed_ns = clock_boot_ns();
    sampler->running_fast = !sampler->running_fast;
    double drift = g_random_double_range(0.01, 0.04) * (sampler->running_fast ? -1 : 1);
    int64_t period_ns = sampler->clock_hz ? (int64_t)((1 + drift) * 1e9 / sampler->clock_hz) : 0;
    for (int cpu = 0; cpu < sampler->cpus->possible_count; cpu++)
        if (sampler->cpus->by_number[cpu])
            cpu_events_set_period(sampler->cpus->by_number[cpu],
                                  sampler->is_stopped ? 0 : period_ns);
}

static int64_t drain(void *sampler)
{
    return sampler_drain(sampler);
}

static bool has_sideband(void *context)
{
    const struct cpu_table *cpus = ((struct sampler *)context)->cpus;
    for (int cpu = 0; cpu < cpus->possible_count; cpu++) {
        struct ring *ring = cpus->by_number[cpu] ? cpus->by_number[cpu]->sideband.ring : NULL;
        if (ring && (ring_refresh(ring), ring_peek(ring)))
            return true;
    }
    return false;
}

static bool is_ticking(const struct sampler *sampler)
{
    return sampler->clock_hz && !sampler->is_stopped;
}

void sampler_drain_soon(struct sampler *sampler, unsigned delay_ms)
{
    if (is_ticking(sampler))
        drain_scheduler_drain_soon(sampler->scheduler, delay_ms);
}

static void load_sweeps(struct sampler *sampler)
{
    g_autoptr(GError) error = NULL;
    if (sampler->program)
        sampler->sweeper =
            sweeper_new(capture_program_jit_probes_fd(sampler->program), &sampler->sink, &error);
    if (!sampler->sweeper)
        sampler->why_no_sweeps = g_strdup(error ? error->message : "that needs BPF");
}

struct sampler *sampler_new(sd_event *loop, struct blocking_pool *pool, uint32_t base_hz,
                            bool no_bpf, bool sweeps, GError **error)
{
    if (procfs_is_boot_clock_shifted())
        return error_set(error, ERROR_FAILED,
                         "this time namespace shifts the boot clock, which the kernel's samples "
                         "do not follow: run profd outside it");

    scoped(sampler) sampler = g_new0(struct sampler, 1);
    sampler->pool = pool;
    sampler->base_hz = sampler->clock_hz = base_hz;
    sampler->scheduler =
        drain_scheduler_new(loop, (struct drain_callbacks){drain, has_sideband, sampler}, error);
    if (!sampler->scheduler || !choose_capture(sampler, no_bpf, error))
        return NULL;
    /* Loading takes a while, and nothing would read the rings meanwhile. */
    if (sweeps)
        load_sweeps(sampler);
    sampler->cpus = cpu_table_new(sampler->program, sampler->scheduler, error);
    if (!sampler->cpus)
        return NULL;
    if (!sampler->program)
        sampler->steal = proc_steal_new(sampler->cpus->possible_count);
    return g_steal_pointer(&sampler);
}

void sampler_free(struct sampler *sampler)
{
    sampler_stop_tracing(sampler);
    g_clear_pointer(&sampler->sweeper, sweeper_free);
    g_free(sampler->why_no_sweeps);
    g_clear_pointer(&sampler->cpus, cpu_table_free);
    g_clear_pointer(&sampler->scheduler, drain_scheduler_free);
    g_clear_pointer(&sampler->program, capture_program_free);
    g_clear_pointer(&sampler->steal, proc_steal_free);
    g_free(sampler->why_no_bpf);
    g_free(sampler);
}

void sampler_start(struct sampler *sampler, kernel_event_handler *handler, void *context)
{
    sampler->sink = (struct wait_sink){.handler = handler, .context = context};
    if (sampler->sweeper)
        sweeper_begin(sampler->sweeper);
    arm_clocks(sampler);
}

static void read_waits(struct sampler *sampler, int64_t until_ns)
{
    if (sampler->tracer)
        tracer_read(sampler->tracer, until_ns);
    if (sampler->sweeper)
        sweeper_read(sampler->sweeper, until_ns);
}

/* Delivers an event from a perf ring, after the waits that came before the event. */
static void forward_event(void *context, const struct kernel_event *event)
{
    struct sampler *sampler = context;
    read_waits(sampler, event->time_ns);
    if (sampler->sweeper && event->kind == KERNEL_EVENT_SAMPLE && event->sample.stolen_ns)
        sweeper_note_steal(sampler->sweeper, event->tid, event->sample.stolen_ns);
    /* A ring can overflow during a drain and have room again by the next one, in which case only
     * the loss record shows the gap. */
    sampler->has_sideband_gap |= event->kind == KERNEL_EVENT_LOSS &&
                                 event->loss.cause == PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND;
    wait_sink_send(&sampler->sink, event);
}

static void report_sideband_gap(struct sampler *sampler, int64_t now_ns)
{
    if (!sampler->has_sideband_gap || now_ns < sampler->next_gap_report_ns)
        return;
    sampler->has_sideband_gap = false;
    report(sampler, (struct kernel_event){.kind = KERNEL_EVENT_SIDEBAND_GAP, .time_ns = now_ns});
    sampler->next_gap_report_ns = clock_boot_ns() + GAP_REPORT_PAUSE_NS;
}

static void add_steal(void *context, size_t cpu, int64_t steal_ns, int64_t span_ns)
{
    struct sampler *sampler = context;
    if (sampler->cpus->by_number[cpu] && is_ticking(sampler))
        decoder_add_steal(sampler->cpus->by_number[cpu]->samples.decoder, steal_ns, span_ns);
}

int64_t sampler_drain(struct sampler *sampler)
{
    int64_t now_ns = clock_boot_ns();
    if (sampler->steal)
        proc_steal_read(sampler->steal, now_ns, add_steal, sampler);
    if (sampler->tracer)
        tracer_refresh(sampler->tracer);
    for (int cpu = 0; cpu < sampler->cpus->possible_count; cpu++) {
        struct cpu_events *events = sampler->cpus->by_number[cpu];
        if (events) {
            ring_refresh(events->samples.ring);
            /* A nearly full ring counts as a gap, because the kernel reports a loss only with the
             * next record, which may not come for a long time. */
            sampler->has_sideband_gap |=
                ring_refresh(events->sideband.ring) < SIDEBAND_RECORD_MAX_BYTES;
        }
    }
    GPtrArray *rings = sampler->cpus->rings;
    ring_merge((struct event_ring **)rings->pdata, rings->len, now_ns, forward_event, sampler);
    read_waits(sampler, now_ns);

    if (sampler->program)
        wait_sink_lose(&sampler->sink, PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL,
                       capture_program_take_lost(sampler->program));
    report_sideband_gap(sampler, now_ns);
    return now_ns;
}

/* Closes the CPUs that have gone offline, and opens new ones. Returns whether it opened any. */
static bool follow_hotplug(struct sampler *sampler)
{
    struct cpu_table *cpus = sampler->cpus;
    for (int cpu = 0; cpu < cpus->possible_count && is_ticking(sampler); cpu++) {
        if (cpus->by_number[cpu] && !cpu_events_is_running(cpus->by_number[cpu])) {
            sampler_drain(sampler);
            cpu_table_close(cpus, cpu);
        }
    }

    int count_before = cpus->open_count;
    if (count_before == sysconf(_SC_NPROCESSORS_ONLN))
        return false;
    g_autoptr(GError) error = NULL;
    if (!cpu_table_open_online(cpus, &error))
        log_line(LOG_WARNING, "%s", error->message);
    if (cpus->open_count == count_before)
        return false;
    report(sampler, (struct kernel_event){.kind = KERNEL_EVENT_SIDEBAND_GAP,
                                          .time_ns = sampler_drain(sampler)});
    return true;
}

void sampler_maintain(struct sampler *sampler)
{
    int64_t armed_for_ms = (clock_boot_ns() - sampler->armed_ns) / NS_PER_MS;
    if (follow_hotplug(sampler) || armed_for_ms * sampler->clock_hz / 1000 >= ARMED_MIN_TICKS)
        arm_clocks(sampler);
}

void sampler_set_stopped(struct sampler *sampler, bool stopped)
{
    if (sampler->sweeper && stopped && !sampler->is_stopped) {
        sampler_sweep(sampler, true);
        sweeper_reset(sampler->sweeper);
    } else if (sampler->sweeper && !stopped && sampler->is_stopped) {
        sweeper_begin(sampler->sweeper);
    }
    sampler->is_stopped = stopped;
    if (sampler->program)
        capture_program_set_stopped(sampler->program, stopped);
    arm_clocks(sampler);
}

void sampler_set_rates(struct sampler *sampler, const struct process_rate *rates, size_t count)
{
    if (sampler->program)
        capture_program_set_rates(sampler->program, rates, count);
    if (sampler->tracer) {
        trace_program_choose(tracer_program(sampler->tracer), rates, count);
        sampler_drain_soon(sampler, OPEN_WAITS_DELAY_MS);
    }
    uint32_t highest_hz = sampler->base_hz;
    for (size_t i = 0; i < count; i++)
        highest_hz = MAX(highest_hz, rates[i].frequency_hz);
    if (highest_hz != sampler->clock_hz) {
        sampler->clock_hz = highest_hz;
        arm_clocks(sampler);
    }
}

void sampler_drop_rate(struct sampler *sampler, uint32_t pid)
{
    if (sampler->program)
        capture_program_drop_rate(sampler->program, pid);
    if (sampler->tracer)
        trace_program_drop(tracer_program(sampler->tracer), pid);
}

bool sampler_set_jit_probe(struct sampler *sampler, uint32_t pid, const struct jit_probe *probe)
{
    bool is_set = sampler->program && capture_program_set_jit_probe(sampler->program, pid, probe);
    if (probe && sampler->tracer)
        trace_program_note_probe(tracer_program(sampler->tracer));
    if (probe && is_set && sampler->sweeper)
        sweeper_note_probe(sampler->sweeper, pid);
    return is_set;
}

static int tracer_ring_fd(const struct sampler *sampler)
{
    return trace_program_ring_fd(tracer_program(sampler->tracer));
}

bool sampler_start_tracing(struct sampler *sampler, GError **error)
{
    if (!sampler->program)
        return error_set(error, ERROR_FAILED, "leave out --wall, which needs BPF: %s",
                         sampler->why_no_bpf);
    if (sampler->tracer)
        return true;
    sampler->tracer = tracer_new(sampler->pool, capture_program_jit_probes_fd(sampler->program),
                                 &sampler->sink, error);
    if (sampler->tracer)
        drain_scheduler_add_ring(sampler->scheduler, RING_KIND_WAITS, tracer_ring_fd(sampler));
    return sampler->tracer;
}

void sampler_stop_tracing(struct sampler *sampler)
{
    if (!sampler->tracer)
        return;
    drain_scheduler_remove_ring(sampler->scheduler, RING_KIND_WAITS, tracer_ring_fd(sampler));
    g_clear_pointer(&sampler->tracer, tracer_free);
}

bool sampler_flush_traced(struct sampler *sampler, int64_t until_ns)
{
    return !sampler->tracer || trace_program_flush(tracer_program(sampler->tracer), until_ns);
}

void sampler_cut_traced(struct sampler *sampler, int64_t until_ns)
{
    if (sampler->tracer)
        tracer_cut(sampler->tracer, until_ns);
}

static void drain_for_sweep(void *sampler)
{
    sampler_drain(sampler);
}

void sampler_sweep(struct sampler *sampler, bool is_forced)
{
    if (sampler->sweeper && !sampler->is_stopped && (is_forced || sweeper_is_due(sampler->sweeper)))
        sweeper_sweep(sampler->sweeper, is_forced, drain_for_sweep, sampler);
}

void sampler_cut_swept(struct sampler *sampler, enum sweep_cut cut, GHashTable *suspending_pids)
{
    if (sampler->sweeper)
        sweeper_cut(sampler->sweeper, cut, suspending_pids);
}

struct sampler_state sampler_state(const struct sampler *sampler)
{
    return (struct sampler_state){
        .why_no_bpf = sampler->why_no_bpf,
        .cpu_count = sampler->cpus->open_count,
        .base_hz = sampler->base_hz,
        .clock_hz = sampler->clock_hz,
        .has_sweeps = sampler->sweeper,
        .sweeps_flaw = sampler->sweeper ? sweeper_flaw(sampler->sweeper) : sampler->why_no_sweeps,
    };
}
