#include "daemon/capture/cpu-events.h"

#include <arch-perf.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "common/clock.h"
#include "common/error.h"

/* The largest stack copy that perf accepts. perf shortens the copy to fit in a record. */
#define PERF_STACK_BYTES 65528

static struct perf_event_attr software_event(uint64_t config, uint64_t sample_type)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = config,
        .sample_type = sample_type,
        .sample_period = config == PERF_COUNT_SW_CPU_CLOCK ? NS_PER_S : 1,
        .disabled = config == PERF_COUNT_SW_CPU_CLOCK,
        .exclude_callchain_user = 1,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_BOOTTIME,
        .watermark = 1,
    };
}

static int open_event(struct perf_event_attr *attributes, int cpu, GError **error)
{
    int fd = (int)syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        error_from_errno(error, "cannot sample CPU %d", cpu);
    return fd;
}

static bool open_ring(struct event_ring *out, struct perf_event_attr *attributes, int cpu,
                      size_t bytes, GError **error)
{
    out->fd = open_event(attributes, cpu, error);
    if (out->fd < 0)
        return false;
    out->decoder = decoder_new((enum ring_format)attributes->sample_type);
    out->ring = ring_new(out->fd, bytes, error);
    return out->ring;
}

static void close_ring(struct event_ring *event)
{
    g_clear_pointer(&event->ring, ring_free);
    g_clear_pointer(&event->decoder, decoder_free);
    fd_close(&event->fd);
}

static bool open_sideband(struct cpu_events *events, int cpu, size_t bytes, GError **error)
{
    struct perf_event_attr sideband = software_event(PERF_COUNT_SW_BPF_OUTPUT, RING_SIDEBAND);
    sideband.mmap = sideband.mmap2 = sideband.comm = sideband.comm_exec = 1;
    sideband.task = sideband.ksymbol = 1;
    /* Every record wakes the daemon, so that it can open a short-lived program's files while they
     * exist. */
    sideband.wakeup_watermark = 1;
    return open_ring(&events->sideband, &sideband, cpu, bytes, error);
}

static bool open_with_bpf(struct cpu_events *events, int cpu, struct capture_program *program,
                          size_t bytes, GError **error)
{
    struct perf_event_attr samples = software_event(PERF_COUNT_SW_BPF_OUTPUT, RING_BPF_SAMPLES);
    samples.wakeup_watermark = bytes / 4;
    if (!open_ring(&events->samples, &samples, cpu, bytes, error))
        return false;

    struct perf_event_attr clock = software_event(PERF_COUNT_SW_CPU_CLOCK, 0);
    events->clock_fd = open_event(&clock, cpu, error);
    return events->clock_fd >= 0 &&
           capture_program_connect(program, cpu, events->clock_fd, events->samples.fd,
                                   events->sideband.fd, error);
}

static bool open_without_bpf(struct cpu_events *events, int cpu, size_t bytes, GError **error)
{
    struct perf_event_attr clock = software_event(PERF_COUNT_SW_CPU_CLOCK, RING_PERF_SAMPLES);
    clock.sample_regs_user = PERF_REGISTER_MASK;
    clock.sample_stack_user = PERF_STACK_BYTES;
    clock.wakeup_watermark = bytes / 4;
    if (!open_ring(&events->samples, &clock, cpu, bytes, error))
        return false;
    events->clock_fd = fcntl(events->samples.fd, F_DUPFD_CLOEXEC, 0);
    return events->clock_fd >= 0 || error_from_errno(error, "cannot sample CPU %d", cpu);
}

struct cpu_events *cpu_events_open(int cpu, struct capture_program *program, size_t ring_bytes,
                                   GError **error)
{
    scoped(cpu_events) events = g_new0(struct cpu_events, 1);
    events->samples.fd = events->sideband.fd = events->clock_fd = -1;
    if (!open_sideband(events, cpu, ring_bytes / 8, error))
        return NULL;
    if (program ? !open_with_bpf(events, cpu, program, ring_bytes, error)
                : !open_without_bpf(events, cpu, ring_bytes, error))
        return NULL;
    return g_steal_pointer(&events);
}

void cpu_events_free(struct cpu_events *events)
{
    fd_close(&events->clock_fd);
    close_ring(&events->samples);
    close_ring(&events->sideband);
    g_free(events);
}

void cpu_events_set_period(struct cpu_events *events, int64_t period_ns)
{
    if (!period_ns) {
        ioctl(events->clock_fd, PERF_EVENT_IOC_DISABLE, 0);
        return;
    }
    decoder_set_period(events->samples.decoder, period_ns);
    ioctl(events->clock_fd, PERF_EVENT_IOC_PERIOD, &period_ns);
    ioctl(events->clock_fd, PERF_EVENT_IOC_ENABLE, 0);
}

bool cpu_events_is_running(struct cpu_events *events)
{
    uint64_t before = events->clock_count;
    return read(events->clock_fd, &events->clock_count, sizeof events->clock_count) > 0 &&
           events->clock_count != before;
}
