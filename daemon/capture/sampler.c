#include "daemon/capture/sampler.h"

#include <bpf/libbpf.h>
#include <sys/epoll.h>

#include "common/clock.h"
#include "common/error.h"
#include "daemon/capture/proc-steal.h"
#include "daemon/capture/ring-merge.h"
#include "daemon/capture/wait-program.h"
#include "daemon/capture/wait-ring.h"
#include "daemon/os/log.h"
#include "daemon/os/procfs/system.h"
#include "proto/chunk.pb-c.h"

/* A ring holds the deepest stack several times over. perf's own records are 64 KB each. */
#define RING_BYTES (4u << 20)
#define RING_BYTES_ON_MANY_CPUS (2u << 20)
#define RING_BYTES_WITHOUT_BPF (8u << 20)
#define RING_MIN_BYTES (256u << 10)
#define MANY_CPUS 16
/* A sideband ring with less room than its largest record may have refused one. */
#define SIDEBAND_RECORD_MAX_BYTES (PATH_MAX + 256)
/* After sideband has woken us, more of it waits this long, so that a burst costs one wake-up. */
#define SIDEBAND_QUIET_US 10000
/* Priorities are strict, so rings that fill as fast as they are read would starve the rest of the
 * loop. Readings that follow one another without a break for this long are followed by a pause. */
#define READING_MAX_NS (150 * NS_PER_MS)
#define READING_BREAK_NS NS_PER_MS
#define READING_PAUSE_US 50000
/* Extra readings come at ever longer intervals, until those are as long as the usual ones. */
#define EXTRA_READING_MAX_US 500000
/* Setting a period starts it again, so a slow clock must be left alone for some ticks. */
#define ARMED_MIN_TICKS 8
/* Making up for a blind spell takes long enough to cause the next, so there is a pause between. */
#define BLIND_SPELL_PAUSE_NS (500 * NS_PER_MS)

struct sampler {
    struct blocking_pool *pool;
    struct capture_program *program; /* NULL without BPF */
    char *why_no_bpf;
    struct proc_steal *steal; /* NULL with BPF */
    struct cpu_events **cpus; /* NULL where a CPU is offline */
    int possible_cpus;
    size_t ring_bytes;
    GPtrArray *rings;           /* struct event_ring, of all CPUs */
    struct wait_program *waits; /* NULL while nobody asks for waiting */
    struct wait_ring *wait_ring;

    uint32_t base_hz;
    uint32_t clock_hz;
    int64_t armed_ns;
    bool running_fast;
    bool is_stopped;

    bool was_blind; /* and has not said so yet */
    int64_t next_blind_report_ns;

    /* One epoll set for each kind of ring, so that all of a kind are muted in one step. */
    int sample_poll;
    int sideband_poll;
    sd_event_source *sample_source;
    sd_event_source *sideband_source;
    sd_event_source *quiet_timer;
    sd_event_source *extra_timer;
    int64_t extra_interval_us; /* 0 while there are no extra readings */
    int64_t reading_since_ns;
    int64_t reading_until_ns;
    bool is_pausing; /* both kinds are muted */

    kernel_event_handler *handler;
    void *context;
};

static void report(struct sampler *sampler, struct kernel_event event)
{
    sampler->handler(sampler->context, &event);
}

static bool open_cpu(struct sampler *sampler, int cpu, GError **error)
{
    struct cpu_events *events = cpu_events_open(cpu, sampler->program, sampler->ring_bytes, error);
    if (!events)
        return false;
    struct epoll_event readable = {.events = EPOLLIN};
    epoll_ctl(sampler->sample_poll, EPOLL_CTL_ADD, events->samples.fd, &readable);
    epoll_ctl(sampler->sideband_poll, EPOLL_CTL_ADD, events->sideband.fd, &readable);
    g_ptr_array_add(sampler->rings, &events->samples);
    g_ptr_array_add(sampler->rings, &events->sideband);
    sampler->cpus[cpu] = events;
    return true;
}

static void close_cpu(struct sampler *sampler, int cpu)
{
    struct cpu_events *events = g_steal_pointer(&sampler->cpus[cpu]);
    if (!events)
        return;
    /* BPF's maps keep the events open, so closing alone would leave them in the sets. */
    epoll_ctl(sampler->sample_poll, EPOLL_CTL_DEL, events->samples.fd, NULL);
    epoll_ctl(sampler->sideband_poll, EPOLL_CTL_DEL, events->sideband.fd, NULL);
    g_ptr_array_remove_fast(sampler->rings, &events->samples);
    g_ptr_array_remove_fast(sampler->rings, &events->sideband);
    cpu_events_free(events);
}

static bool open_online_cpus(struct sampler *sampler, GError **error)
{
    for (int cpu = 0; cpu < sampler->possible_cpus; cpu++) {
        g_autoptr(GError) failure = NULL;
        if (!sampler->cpus[cpu] && !open_cpu(sampler, cpu, &failure) && failure->code != ENODEV) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
    }
    return true;
}

/* Rings count as locked memory, of which we may be allowed little. */
static bool open_largest_rings(struct sampler *sampler, GError **error)
{
    for (;; sampler->ring_bytes /= 2) {
        g_autoptr(GError) failure = NULL;
        if (open_online_cpus(sampler, &failure))
            return true;
        for (int cpu = 0; cpu < sampler->possible_cpus; cpu++)
            close_cpu(sampler, cpu);
        bool lacks_memory = failure->code == EPERM || failure->code == ENOMEM;
        if (lacks_memory && sampler->ring_bytes > RING_MIN_BYTES)
            continue;
        const char *cure = lacks_memory              ? "raise RLIMIT_MEMLOCK or grant CAP_IPC_LOCK"
                           : failure->code == EMFILE ? "raise RLIMIT_NOFILE"
                                                     : "profd needs CAP_SYS_ADMIN and perf events";
        return error_set(error, ERROR_FAILED, "%s; %s", failure->message, cure);
    }
}

static bool choose_capture(struct sampler *sampler, bool no_bpf, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (!no_bpf && (sampler->program = capture_program_load(&failure))) {
        bool many = sysconf(_SC_NPROCESSORS_ONLN) > MANY_CPUS;
        sampler->ring_bytes = many ? RING_BYTES_ON_MANY_CPUS : RING_BYTES;
        return true;
    }
    sampler->why_no_bpf = g_strdup(no_bpf ? "BPF is turned off" : failure->message);
    sampler->ring_bytes = RING_BYTES_WITHOUT_BPF;
    sampler->steal = proc_steal_new(sampler->possible_cpus);
    if (procfs_own_pid_namespace())
        return error_set(error, ERROR_FAILED,
                         "%s; inside a PID namespace profd needs BPF, or it would copy outsiders' "
                         "stacks",
                         sampler->why_no_bpf);
    return true;
}

/*
 * The period is a few percent off, by turns long and short, so that the ticks sweep across a load
 * that is periodic at the sampling rate. Weights are measured, so no figure changes.
 */
static void arm_clocks(struct sampler *sampler)
{
    if (sampler->program)
        capture_program_set_clock(sampler->program, sampler->clock_hz, sampler->base_hz);
    sampler->armed_ns = clock_boot_ns();
    sampler->running_fast = !sampler->running_fast;
    double drift = g_random_double_range(0.01, 0.04) * (sampler->running_fast ? -1 : 1);
    int64_t period_ns = sampler->clock_hz ? (int64_t)((1 + drift) * 1e9 / sampler->clock_hz) : 0;
    for (int cpu = 0; cpu < sampler->possible_cpus; cpu++)
        if (sampler->cpus[cpu])
            cpu_events_set_period(sampler->cpus[cpu], sampler->is_stopped ? 0 : period_ns);
}

/* Then mutes sideband for `quiet_us`, unless that is 0, or everything after a long reading. */
static int drain_and_mute(struct sampler *sampler, int64_t quiet_us)
{
    int64_t began_ns = sampler_drain(sampler);
    if (began_ns > sampler->reading_until_ns + READING_BREAK_NS)
        sampler->reading_since_ns = began_ns;
    sampler->reading_until_ns = clock_boot_ns();
    if (sampler->reading_until_ns - sampler->reading_since_ns >= READING_MAX_NS) {
        sampler->is_pausing = true;
        sd_event_source_set_enabled(sampler->sample_source, SD_EVENT_OFF);
        quiet_us = READING_PAUSE_US;
    }
    if (!quiet_us)
        return 0;
    sd_event_source_set_enabled(sampler->sideband_source, SD_EVENT_OFF);
    /* A relative time would count from when the loop woke, which was before the reading. */
    sd_event_source_set_time(sampler->quiet_timer, g_get_monotonic_time() + quiet_us);
    return sd_event_source_set_enabled(sampler->quiet_timer, SD_EVENT_ONESHOT);
}

/* Polling a perf ring clears its readiness, so a set needs reading only for the ring of waits. */
static int on_samples(sd_event_source *, int fd, uint32_t, void *context)
{
    struct sampler *sampler = context;
    if (sampler->waits)
        epoll_wait(fd, &(struct epoll_event){0}, 1, 0);
    return drain_and_mute(sampler, 0);
}

static int on_sideband(sd_event_source *, int, uint32_t, void *sampler)
{
    return drain_and_mute(sampler, SIDEBAND_QUIET_US);
}

static int on_quiet_over(sd_event_source *, uint64_t, void *context)
{
    struct sampler *sampler = context;
    bool was_pausing = sampler->is_pausing;
    sampler->is_pausing = false;
    sd_event_source_set_enabled(sampler->sample_source, SD_EVENT_ON);
    sd_event_source_set_enabled(sampler->sideband_source, SD_EVENT_ON);
    /* That has polled the rings, so what came meanwhile would not wake us. */
    for (int cpu = 0; cpu < sampler->possible_cpus; cpu++) {
        struct ring *ring = sampler->cpus[cpu] ? sampler->cpus[cpu]->sideband.ring : NULL;
        if (ring && (ring_refresh(ring), ring_peek(ring)))
            return drain_and_mute(sampler, SIDEBAND_QUIET_US);
    }
    return was_pausing ? drain_and_mute(sampler, 0) : 0;
}

static int arm_extra_reading(struct sampler *sampler, int64_t interval_us)
{
    sampler->extra_interval_us = interval_us;
    sd_event_source_set_time(sampler->extra_timer, g_get_monotonic_time() + interval_us);
    return sd_event_source_set_enabled(sampler->extra_timer, SD_EVENT_ONESHOT);
}

static int on_extra_reading(sd_event_source *, uint64_t, void *context)
{
    struct sampler *sampler = context;
    int64_t next_us = sampler->extra_interval_us * 3 / 2;
    sampler->extra_interval_us = 0;
    if (next_us <= EXTRA_READING_MAX_US)
        arm_extra_reading(sampler, next_us);
    return sampler->is_pausing ? 0 : drain_and_mute(sampler, 0);
}

void sampler_read_soon(struct sampler *sampler, unsigned delay_ms)
{
    int64_t interval_us = (int64_t)delay_ms * 1000;
    if (sampler->clock_hz && !sampler->is_stopped &&
        (!sampler->extra_interval_us || interval_us <= sampler->extra_interval_us))
        arm_extra_reading(sampler, interval_us);
}

struct sampler *sampler_new(sd_event *loop, struct blocking_pool *pool, uint32_t base_hz,
                            bool no_bpf, GError **error)
{
    if (procfs_is_boot_clock_shifted())
        return error_set(error, ERROR_FAILED,
                         "this time namespace shifts the boot clock, which the kernel's samples "
                         "do not follow: run profd outside it");

    scoped(sampler) sampler = g_new0(struct sampler, 1);
    sampler->pool = pool;
    sampler->base_hz = sampler->clock_hz = base_hz;
    sampler->possible_cpus = MAX(libbpf_num_possible_cpus(), 1);
    sampler->cpus = g_new0(struct cpu_events *, sampler->possible_cpus);
    sampler->rings = g_ptr_array_new();
    sampler->sample_poll = epoll_create1(EPOLL_CLOEXEC);
    sampler->sideband_poll = epoll_create1(EPOLL_CLOEXEC);
    if (sampler->sample_poll < 0 || sampler->sideband_poll < 0 ||
        error_is_negated(sd_event_add_io(loop, &sampler->sample_source, sampler->sample_poll,
                                         EPOLLIN, on_samples, sampler)) ||
        error_is_negated(sd_event_add_io(loop, &sampler->sideband_source, sampler->sideband_poll,
                                         EPOLLIN, on_sideband, sampler)) ||
        error_is_negated(sd_event_add_time(loop, &sampler->quiet_timer, CLOCK_MONOTONIC, UINT64_MAX,
                                           1000, on_quiet_over, sampler)) ||
        error_is_negated(sd_event_add_time(loop, &sampler->extra_timer, CLOCK_MONOTONIC, UINT64_MAX,
                                           250, on_extra_reading, sampler)))
        return error_from_errno(error, "cannot watch the rings");
    sd_event_source_set_priority(sampler->sample_source, SD_EVENT_PRIORITY_IMPORTANT);
    sd_event_source_set_priority(sampler->sideband_source, SD_EVENT_PRIORITY_IMPORTANT);

    if (!choose_capture(sampler, no_bpf, error) || !open_largest_rings(sampler, error))
        return NULL;
    return g_steal_pointer(&sampler);
}

void sampler_free(struct sampler *sampler)
{
    sampler_stop_waits(sampler);
    sd_event_source_disable_unref(sampler->sample_source);
    sd_event_source_disable_unref(sampler->sideband_source);
    sd_event_source_disable_unref(sampler->quiet_timer);
    sd_event_source_disable_unref(sampler->extra_timer);
    for (int cpu = 0; cpu < sampler->possible_cpus; cpu++)
        close_cpu(sampler, cpu);
    g_clear_pointer(&sampler->program, capture_program_free);
    g_clear_pointer(&sampler->steal, proc_steal_free);
    fd_close(&sampler->sample_poll);
    fd_close(&sampler->sideband_poll);
    g_ptr_array_unref(sampler->rings);
    g_free(sampler->cpus);
    g_free(sampler->why_no_bpf);
    g_free(sampler);
}

void sampler_start(struct sampler *sampler, kernel_event_handler *handler, void *context)
{
    sampler->handler = handler;
    sampler->context = context;
    arm_clocks(sampler);
}

/* A ring may also overflow while it is being read, and have room again by the next look. */
static void pass_on(void *context, const struct kernel_event *event)
{
    struct sampler *sampler = context;
    if (sampler->wait_ring)
        wait_ring_read(sampler->wait_ring, event->time_ns, sampler->handler, sampler->context);
    sampler->was_blind |= event->kind == KERNEL_EVENT_LOSS &&
                          event->loss.cause == PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND;
    sampler->handler(sampler->context, event);
}

static void report_blind_spell(struct sampler *sampler, int64_t now_ns)
{
    if (!sampler->was_blind || now_ns < sampler->next_blind_report_ns)
        return;
    sampler->was_blind = false;
    report(sampler, (struct kernel_event){.kind = KERNEL_EVENT_SIDEBAND_GAP, .time_ns = now_ns});
    sampler->next_blind_report_ns = clock_boot_ns() + BLIND_SPELL_PAUSE_NS;
}

static void report_loss(struct sampler *sampler, enum kernel_event_kind kind, int64_t now_ns,
                        uint32_t cause, uint64_t count)
{
    if (count)
        report(sampler,
               (struct kernel_event){.kind = kind, .time_ns = now_ns, .loss = {cause, count}});
}

static void read_last_waits(struct sampler *sampler, int64_t now_ns)
{
    wait_ring_read(sampler->wait_ring, now_ns, sampler->handler, sampler->context);
    report_loss(sampler, KERNEL_EVENT_WAIT_LOSS, now_ns, PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL,
                wait_program_take_lost(sampler->waits));
    report_loss(sampler, KERNEL_EVENT_WAIT_LOSS, now_ns, PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD,
                wait_program_take_failed_passes(sampler->waits));
}

static void add_steal(void *context, size_t cpu, int64_t steal_ns, int64_t span_ns)
{
    struct sampler *sampler = context;
    if (sampler->cpus[cpu] && sampler->clock_hz && !sampler->is_stopped)
        decoder_add_steal(sampler->cpus[cpu]->samples.decoder, steal_ns, span_ns);
}

int64_t sampler_drain(struct sampler *sampler)
{
    int64_t now_ns = clock_boot_ns();
    if (sampler->steal)
        proc_steal_read(sampler->steal, now_ns, add_steal, sampler);
    if (sampler->wait_ring)
        wait_ring_refresh(sampler->wait_ring);
    for (int cpu = 0; cpu < sampler->possible_cpus; cpu++) {
        struct cpu_events *events = sampler->cpus[cpu];
        if (events) {
            ring_refresh(events->samples.ring);
            /* The kernel tells of a loss only with the next record, which may be long in coming. */
            sampler->was_blind |= ring_refresh(events->sideband.ring) < SIDEBAND_RECORD_MAX_BYTES;
        }
    }
    ring_merge((struct event_ring **)sampler->rings->pdata, sampler->rings->len, now_ns, pass_on,
               sampler);
    if (sampler->wait_ring)
        read_last_waits(sampler, now_ns);

    if (sampler->program)
        report_loss(sampler, KERNEL_EVENT_LOSS, now_ns, PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL,
                    capture_program_take_lost(sampler->program));
    report_blind_spell(sampler, now_ns);
    return now_ns;
}

/* Returns whether a CPU has come. */
static bool follow_hotplug(struct sampler *sampler)
{
    bool should_tick = sampler->clock_hz && !sampler->is_stopped;
    for (int cpu = 0; cpu < sampler->possible_cpus && should_tick; cpu++) {
        if (sampler->cpus[cpu] && !cpu_events_is_running(sampler->cpus[cpu])) {
            sampler_drain(sampler);
            close_cpu(sampler, cpu);
        }
    }

    uint32_t before = sampler_state(sampler).cpu_count;
    if (before == sysconf(_SC_NPROCESSORS_ONLN))
        return false;
    g_autoptr(GError) error = NULL;
    if (!open_online_cpus(sampler, &error))
        log_line(LOG_WARNING, "%s", error->message);
    if (sampler_state(sampler).cpu_count <= before)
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
    sampler->is_stopped = stopped;
    if (sampler->program)
        capture_program_set_stopped(sampler->program, stopped);
    arm_clocks(sampler);
}

void sampler_set_rates(struct sampler *sampler, const struct process_rate *rates, size_t count)
{
    if (sampler->program)
        capture_program_set_rates(sampler->program, rates, count);
    if (sampler->waits)
        wait_program_choose(sampler->waits, rates, count);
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
    if (sampler->waits)
        wait_program_drop(sampler->waits, pid);
}

bool sampler_start_waits(struct sampler *sampler, GError **error)
{
    if (!sampler->program)
        return error_set(error, ERROR_FAILED, "leave out --wall, which needs BPF: %s",
                         sampler->why_no_bpf);
    if (sampler->waits)
        return true;
    sampler->waits = wait_program_load(sampler->pool, error);
    if (!sampler->waits)
        return false;
    int fd = wait_program_ring_fd(sampler->waits);
    sampler->wait_ring = wait_ring_new(fd, error);
    if (!sampler->wait_ring) {
        g_clear_pointer(&sampler->waits, wait_program_free);
        return false;
    }
    /* On an edge: it is readable whenever it holds a record, but BPF says when to wake us. */
    epoll_ctl(sampler->sample_poll, EPOLL_CTL_ADD, fd,
              &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    return true;
}

void sampler_stop_waits(struct sampler *sampler)
{
    if (!sampler->waits)
        return;
    epoll_ctl(sampler->sample_poll, EPOLL_CTL_DEL, wait_program_ring_fd(sampler->waits), NULL);
    g_clear_pointer(&sampler->wait_ring, wait_ring_free);
    g_clear_pointer(&sampler->waits, wait_program_free);
}

bool sampler_settle_waits(struct sampler *sampler, int64_t until_ns)
{
    return !sampler->waits || wait_program_settle(sampler->waits, until_ns);
}

struct sampler_state sampler_state(const struct sampler *sampler)
{
    return (struct sampler_state){
        .why_no_bpf = sampler->why_no_bpf,
        .cpu_count = sampler->rings->len / 2,
        .base_hz = sampler->base_hz,
        .clock_hz = sampler->clock_hz,
    };
}
