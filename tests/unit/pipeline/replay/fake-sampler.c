#include "tests/unit/pipeline/replay/fake-sampler.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "daemon/capture/ring-merge.h"
#include "tests/unit/pipeline/replay/recording.h"

/* Small, so that a recording that is played twice wraps around. */
#define RING_BYTES (256u << 10)
#define FAKE_CPUS 2
#define RING_COUNT (2 * FAKE_CPUS)

struct sampler {
    struct event_ring rings[RING_COUNT];
    struct perf_event_mmap_page *writers[RING_COUNT]; /* the kernel's side of each ring */
    kernel_event_handler *handler;
    void *context;
    event_filter *filter;
    uint32_t base_hz;
    bool is_stopped;
    bool watches_waits;

    const GPtrArray *recording;
    guint next_record;
    int64_t played_ns; /* the recording's time 0 */
    const char *program_path;
    struct stat program_status;
};

static struct sampler *the_sampler;

struct sampler *sampler_new(sd_event *, struct blocking_pool *, uint32_t base_hz, bool, bool,
                            GError **error)
{
    struct sampler *sampler = the_sampler = g_new0(struct sampler, 1);
    sampler->base_hz = base_hz;
    size_t size = getpagesize() + RING_BYTES;
    for (int i = 0; i < RING_COUNT; i++) {
        scoped_fd int fd = memfd_create("ring", MFD_CLOEXEC);
        g_assert_no_errno(ftruncate(fd, (off_t)size));
        sampler->writers[i] = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        sampler->rings[i].ring = ring_new(fd, RING_BYTES, error);
        sampler->rings[i].decoder = decoder_new(i % 2 ? RING_SIDEBAND : RING_BPF_SAMPLES);
    }
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    for (int i = 0; i < RING_COUNT; i++) {
        munmap(sampler->writers[i], getpagesize() + RING_BYTES);
        ring_free(sampler->rings[i].ring);
        decoder_free(sampler->rings[i].decoder);
    }
    g_free(sampler);
    the_sampler = NULL;
}

void sampler_start(struct sampler *sampler, kernel_event_handler *handler, void *context)
{
    sampler->handler = handler;
    sampler->context = context;
}

static void write_record(struct sampler *sampler, const struct recorded *recorded)
{
    struct perf_event_mmap_page *writer =
        sampler->writers[2 * (recorded->cpu % FAKE_CPUS) + (recorded->format == RING_SIDEBAND)];
    uint8_t *data = (uint8_t *)writer + getpagesize();
    const uint8_t *bytes = (const uint8_t *)recorded + offsetof(struct recorded, record);
    size_t size = recorded->record.size;
    g_assert_cmpuint(writer->data_head + size - writer->data_tail, <=, RING_BYTES);
    size_t offset = writer->data_head % RING_BYTES;
    size_t before_end = MIN(size, RING_BYTES - offset);
    memcpy(data + offset, bytes, before_end);
    memcpy(data, bytes + before_end, size - before_end);
    writer->data_head += size;
}

/* Moves a recorded event to the present, and to this test's PIDs and program file. */
static void relocate(void *context, const struct kernel_event *recorded)
{
    struct sampler *sampler = context;
    struct kernel_event event = *recorded;
    event.time_ns += sampler->played_ns;
    event.pid += FAKE_PID_OFFSET;
    event.tid += FAKE_PID_OFFSET;
    struct capture_task task;
    if (event.task) {
        task = *event.task;
        task.start_ns += sampler->played_ns;
        task.pid = event.pid;
        task.tid = event.tid;
        event.task = &task;
    }
    if (event.kind == KERNEL_EVENT_FORK || event.kind == KERNEL_EVENT_EXIT) {
        event.parent.pid += FAKE_PID_OFFSET;
        event.parent.tid += FAKE_PID_OFFSET;
    }
    if (event.kind == KERNEL_EVENT_MAPPING && g_str_equal(event.mapping.path, RECORDED_PATH)) {
        event.mapping.path = sampler->program_path;
        event.mapping.device = sampler->program_status.st_dev;
        event.mapping.inode = sampler->program_status.st_ino;
    }
    if (!sampler->filter || sampler->filter(&event))
        sampler->handler(sampler->context, &event);
}

int64_t sampler_drain(struct sampler *sampler)
{
    int64_t now_ns = clock_boot_ns();
    int64_t until_ns = now_ns - sampler->played_ns;
    while (sampler->recording && sampler->next_record < sampler->recording->len) {
        const struct recorded *recorded = sampler->recording->pdata[sampler->next_record];
        if (recorded->time_ns > until_ns)
            break;
        write_record(sampler, recorded);
        sampler->next_record++;
    }
    struct event_ring *rings[RING_COUNT];
    for (int i = 0; i < RING_COUNT; i++) {
        rings[i] = &sampler->rings[i];
        ring_refresh(rings[i]->ring);
    }
    ring_merge(rings, RING_COUNT, until_ns, relocate, sampler);
    return now_ns;
}

void sampler_set_stopped(struct sampler *sampler, bool stopped)
{
    sampler->is_stopped = stopped;
}

bool sampler_start_tracing(struct sampler *sampler, GError **)
{
    return sampler->watches_waits = true;
}

void sampler_stop_tracing(struct sampler *sampler)
{
    sampler->watches_waits = false;
}

bool sampler_flush_traced(struct sampler *, int64_t)
{
    return true;
}

struct sampler_state sampler_state(const struct sampler *sampler)
{
    return (struct sampler_state){
        .cpu_count = FAKE_CPUS, .base_hz = sampler->base_hz, .clock_hz = sampler->base_hz};
}

/* A recording has no clocks or rates to set. */
void sampler_drain_soon(struct sampler *, unsigned)
{
}

void sampler_sweep(struct sampler *, bool)
{
}

void sampler_cut_swept(struct sampler *, enum sweep_cut, GHashTable *)
{
}

void sampler_cut_traced(struct sampler *, int64_t)
{
}

void sampler_maintain(struct sampler *)
{
}

void sampler_set_rates(struct sampler *, const struct process_rate *, size_t)
{
}

void sampler_drop_rate(struct sampler *, uint32_t)
{
}

void fake_sampler_play(const GPtrArray *recording, const char *program_path)
{
    the_sampler->played_ns = sampler_drain(the_sampler);
    the_sampler->recording = recording;
    the_sampler->next_record = 0;
    the_sampler->program_path = program_path;
    g_assert_no_errno(stat(program_path, &the_sampler->program_status));
}

void fake_sampler_send(const struct kernel_event *event)
{
    sampler_drain(the_sampler);
    the_sampler->handler(the_sampler->context, event);
}

void fake_sampler_set_filter(event_filter *filter)
{
    the_sampler->filter = filter;
}

bool fake_sampler_is_stopped(void)
{
    return the_sampler->is_stopped;
}

bool fake_sampler_watches_waits(void)
{
    return the_sampler->watches_waits;
}

bool sampler_set_jit_probe(struct sampler *, uint32_t, const struct jit_probe *)
{
    return false;
}
