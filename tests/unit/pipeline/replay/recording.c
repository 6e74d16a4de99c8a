#include "tests/unit/pipeline/replay/recording.h"

#include <sys/wait.h>
#include <zstd.h>

#include "common/clock.h"
#include "daemon/capture/cpu-events.h"
#include "daemon/os/procfs/system.h"

#define RING_BYTES (16u << 20)
#define PREFIX_BYTES offsetof(struct recorded, record)

void recording_add(GPtrArray *recording, const struct recorded *prefix,
                   const struct perf_event_header *record)
{
    uint8_t *copy = g_malloc(PREFIX_BYTES + record->size);
    memcpy(copy, prefix, PREFIX_BYTES);
    memcpy(copy + PREFIX_BYTES, record, record->size);
    g_ptr_array_add(recording, copy);
}

static void copy_ring(GPtrArray *recording, int cpu, enum ring_format format,
                      struct event_ring *source)
{
    ring_refresh(source->ring);
    for (const struct perf_event_header *record; (record = ring_peek(source->ring));) {
        struct recorded prefix = {
            .time_ns = decoder_time(source->decoder, record), .cpu = cpu, .format = format};
        recording_add(recording, &prefix, record);
        ring_advance(source->ring, record);
        ring_release(source->ring);
    }
}

static int compare_times(const void *left, const void *right)
{
    const struct recorded *a = *(void *const *)left;
    const struct recorded *b = *(void *const *)right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

GPtrArray *recording_capture(char **command, char **environment)
{
    if (!procfs_own_pid_namespace())
        g_error("run this in a PID namespace of its own: unshare --pid --fork --mount-proc");
    GError *error = NULL;
    scoped(capture_program) program = capture_program_load(&error);
    g_assert_no_error(error);
    capture_program_set_clock(program, RECORDING_FREQUENCY_HZ, RECORDING_FREQUENCY_HZ);
    capture_program_set_rates(program, &(struct process_rate){.pid = getpid(), .frequency_hz = 1},
                              1);
    g_autoptr(GPtrArray) cpus = g_ptr_array_new_with_free_func((GDestroyNotify)cpu_events_free);
    for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
        g_ptr_array_add(cpus, cpu_events_open(cpu, program, RING_BYTES, &error));
        g_assert_no_error(error);
        cpu_events_set_period(cpus->pdata[cpu], NS_PER_S / RECORDING_FREQUENCY_HZ);
    }

    GPid child = 0;
    g_spawn_async(NULL, command, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                  NULL, &child, &error);
    g_assert_no_error(error);
    GPtrArray *recording = g_ptr_array_new_with_free_func(g_free);
    for (bool has_exited = false; !has_exited; g_usleep(50000)) {
        has_exited = waitpid(child, NULL, WNOHANG);
        for (guint cpu = 0; cpu < cpus->len; cpu++) {
            struct cpu_events *events = cpus->pdata[cpu];
            copy_ring(recording, (int)cpu, RING_SIDEBAND, &events->sideband);
            copy_ring(recording, (int)cpu, RING_BPF_SAMPLES, &events->samples);
        }
    }
    g_ptr_array_sort(recording, compare_times);
    return recording;
}

void recording_save(const GPtrArray *recording, const char *path)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (guint i = 0; i < recording->len; i++) {
        const struct recorded *each = recording->pdata[i];
        g_byte_array_append(bytes, (const void *)each, PREFIX_BYTES + each->record.size);
    }
    size_t room = ZSTD_compressBound(bytes->len);
    g_autofree char *packed = g_malloc(room);
    size_t size = ZSTD_compress(packed, room, bytes->data, bytes->len, 19);
    g_assert_false(ZSTD_isError(size));
    g_assert_true(g_file_set_contents(path, packed, (gssize)size, NULL));
}

GPtrArray *recording_load(const char *path)
{
    g_autofree char *packed = NULL;
    size_t packed_size = 0;
    g_assert_true(g_file_get_contents(path, &packed, &packed_size, NULL));
    size_t size = ZSTD_getFrameContentSize(packed, packed_size);
    g_autofree uint8_t *bytes = g_malloc(size);
    g_assert_cmpuint(ZSTD_decompress(bytes, size, packed, packed_size), ==, size);

    GPtrArray *recording = g_ptr_array_new_with_free_func(g_free);
    for (size_t at = 0; at < size;) {
        const struct recorded *each = (const void *)(bytes + at);
        recording_add(recording, each, &each->record);
        at += PREFIX_BYTES + each->record.size;
    }
    return recording;
}
