#include "daemon/capture/drain-scheduler.h"

#include <sys/epoll.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/scoped.h"

/* After sideband wakes the loop, the sideband rings are muted (not polled) for this long, so that a
 * burst of records costs one wake-up. */
#define SIDEBAND_MUTE_US 10000
/* The rings have a high priority in the event loop, so busy rings could starve everything else.
 * After BUSY_MAX_NS of continuous draining, all rings are therefore muted for PAUSE_US. Draining
 * counts as continuous if no break is longer than BREAK_NS. */
#define BUSY_MAX_NS (150 * NS_PER_MS)
#define BREAK_NS NS_PER_MS
#define PAUSE_US 50000
/* The extra drains of drain_scheduler_drain_soon() end when their interval exceeds this. */
#define EXTRA_INTERVAL_MAX_US 500000

/* Rings share an epoll set so that one call can mute them all. */
struct ring_group {
    int epoll_fd;
    sd_event_source *source;
};

struct drain_scheduler {
    struct drain_callbacks callbacks;
    struct ring_group samples; /* includes the wait ring */
    struct ring_group sideband;
    bool has_wait_ring;

    sd_event_source *unmute_timer;
    int64_t busy_since_ns;
    int64_t busy_until_ns;
    bool is_pausing; /* all rings are muted for PAUSE_US */

    sd_event_source *extra_timer;
    int64_t extra_interval_us; /* 0 while no extra drain is scheduled */
};

/* Reads the clock itself, because sd-event's relative times count from when the loop last woke. */
static int arm_from_now(sd_event_source *timer, int64_t delay_us)
{
    sd_event_source_set_time(timer, g_get_monotonic_time() + delay_us);
    return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

/* Drains the rings, and then mutes sideband for `mute_us`, which may be 0. If the drains have kept
 * the loop busy for too long, it mutes all rings instead. */
static int drain_and_mute(struct drain_scheduler *scheduler, int64_t mute_us)
{
    int64_t began_ns = scheduler->callbacks.drain(scheduler->callbacks.context);
    if (began_ns > scheduler->busy_until_ns + BREAK_NS)
        scheduler->busy_since_ns = began_ns;
    scheduler->busy_until_ns = clock_boot_ns();
    if (scheduler->busy_until_ns - scheduler->busy_since_ns >= BUSY_MAX_NS) {
        scheduler->is_pausing = true;
        sd_event_source_set_enabled(scheduler->samples.source, SD_EVENT_OFF);
        mute_us = PAUSE_US;
    }
    if (!mute_us)
        return 0;
    sd_event_source_set_enabled(scheduler->sideband.source, SD_EVENT_OFF);
    return arm_from_now(scheduler->unmute_timer, mute_us);
}

static int on_samples(sd_event_source *, int epoll_fd, uint32_t, void *context)
{
    struct drain_scheduler *scheduler = context;
    /* Polling a perf ring clears its readiness. Only the wait ring's must be cleared by hand. */
    if (scheduler->has_wait_ring)
        epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, 0);
    return drain_and_mute(scheduler, 0);
}

static int on_sideband(sd_event_source *, int, uint32_t, void *scheduler)
{
    return drain_and_mute(scheduler, SIDEBAND_MUTE_US);
}

static int on_unmute(sd_event_source *, uint64_t, void *context)
{
    struct drain_scheduler *scheduler = context;
    bool was_pausing = scheduler->is_pausing;
    scheduler->is_pausing = false;
    sd_event_source_set_enabled(scheduler->samples.source, SD_EVENT_ON);
    sd_event_source_set_enabled(scheduler->sideband.source, SD_EVENT_ON);
    /* Enabling a source polls its rings, which clears their readiness. Records that came while the
     * rings were muted would then not wake the loop, so they are drained here. */
    if (scheduler->callbacks.has_sideband(scheduler->callbacks.context))
        return drain_and_mute(scheduler, SIDEBAND_MUTE_US);
    return was_pausing ? drain_and_mute(scheduler, 0) : 0;
}

static void schedule_extra_drain(struct drain_scheduler *scheduler, int64_t interval_us)
{
    scheduler->extra_interval_us = interval_us;
    arm_from_now(scheduler->extra_timer, interval_us);
}

static int on_extra_drain(sd_event_source *, uint64_t, void *context)
{
    struct drain_scheduler *scheduler = context;
    int64_t next_us = scheduler->extra_interval_us * 3 / 2;
    scheduler->extra_interval_us = 0;
    if (next_us <= EXTRA_INTERVAL_MAX_US)
        schedule_extra_drain(scheduler, next_us);
    return scheduler->is_pausing ? 0 : drain_and_mute(scheduler, 0);
}

void drain_scheduler_drain_soon(struct drain_scheduler *scheduler, unsigned delay_ms)
{
    int64_t interval_us = (int64_t)delay_ms * 1000;
    if (!scheduler->extra_interval_us || interval_us <= scheduler->extra_interval_us)
        schedule_extra_drain(scheduler, interval_us);
}

static bool group_open(struct ring_group *group, sd_event *loop, sd_event_io_handler_t handler,
                       void *context)
{
    group->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (group->epoll_fd < 0 ||
        error_is_negated(
            sd_event_add_io(loop, &group->source, group->epoll_fd, EPOLLIN, handler, context)))
        return false;
    sd_event_source_set_priority(group->source, SD_EVENT_PRIORITY_IMPORTANT);
    return true;
}

static void group_close(struct ring_group *group)
{
    sd_event_source_disable_unref(group->source);
    fd_close(&group->epoll_fd);
}

struct drain_scheduler *drain_scheduler_new(sd_event *loop, struct drain_callbacks callbacks,
                                            GError **error)
{
    struct drain_scheduler *scheduler = g_new(struct drain_scheduler, 1);
    *scheduler = (struct drain_scheduler){
        .callbacks = callbacks, .samples.epoll_fd = -1, .sideband.epoll_fd = -1};
    if (group_open(&scheduler->samples, loop, on_samples, scheduler) &&
        group_open(&scheduler->sideband, loop, on_sideband, scheduler) &&
        !error_is_negated(sd_event_add_time(loop, &scheduler->unmute_timer, CLOCK_MONOTONIC,
                                            UINT64_MAX, 1000, on_unmute, scheduler)) &&
        !error_is_negated(sd_event_add_time(loop, &scheduler->extra_timer, CLOCK_MONOTONIC,
                                            UINT64_MAX, 250, on_extra_drain, scheduler)))
        return scheduler;
    error_from_errno(error, "cannot watch the rings");
    drain_scheduler_free(scheduler);
    return NULL;
}

void drain_scheduler_free(struct drain_scheduler *scheduler)
{
    group_close(&scheduler->samples);
    group_close(&scheduler->sideband);
    sd_event_source_disable_unref(scheduler->unmute_timer);
    sd_event_source_disable_unref(scheduler->extra_timer);
    g_free(scheduler);
}

static int epoll_fd_of(const struct drain_scheduler *scheduler, enum ring_kind kind)
{
    return kind == RING_KIND_SIDEBAND ? scheduler->sideband.epoll_fd : scheduler->samples.epoll_fd;
}

void drain_scheduler_add_ring(struct drain_scheduler *scheduler, enum ring_kind kind, int fd)
{
    /* The wait ring is readable whenever it holds a record. It is edge-triggered, so that the BPF
     * program decides when the loop wakes. */
    struct epoll_event readable = {.events = EPOLLIN | (kind == RING_KIND_WAITS ? EPOLLET : 0)};
    epoll_ctl(epoll_fd_of(scheduler, kind), EPOLL_CTL_ADD, fd, &readable);
    scheduler->has_wait_ring |= kind == RING_KIND_WAITS;
}

void drain_scheduler_remove_ring(struct drain_scheduler *scheduler, enum ring_kind kind, int fd)
{
    epoll_ctl(epoll_fd_of(scheduler, kind), EPOLL_CTL_DEL, fd, NULL);
    scheduler->has_wait_ring &= kind != RING_KIND_WAITS;
}
