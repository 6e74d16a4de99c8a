/* Fuzzes the decoder of perf ring buffer records. A decoded event must point only into records that
 * are still held, and each sample record must become a sample, a part of a sample, or a counted
 * loss. */
#include <string.h>

#include "tests/fuzz/support/target.h"
#include "tests/unit/capture/records.h"

static const enum ring_format formats[] = {RING_SIDEBAND, RING_BPF_SAMPLES, RING_PERF_SAMPLES};

/* Reads every byte, so that ASan checks the whole range. */
static void touch(const void *bytes, size_t size)
{
    g_free(g_memdup2(bytes, size));
}

static void check_sample(const struct captured_sample *sample)
{
    g_assert_cmpint(sample->weight_ns, >=, 0);
    g_assert_cmpuint(sample->kernel_frame_count, <=, KERNEL_MAX_FRAMES);
    touch(sample->kernel_frames, sample->kernel_frame_count * sizeof *sample->kernel_frames);
    for (size_t i = 0; sample->user && i < sample->user->run_count; i++)
        touch(sample->user->runs[i].bytes, sample->user->runs[i].size);
    if (sample->user)
        touch(sample->user->runtime.bytes, sample->user->runtime.size);
}

static void on_event(void *count, const struct kernel_event *event)
{
    ++*(int *)count;
    if (event->task) {
        g_assert_cmpuint(strlen(event->task->process_name), <, CAPTURE_NAME_BYTES);
        g_assert_cmpuint(strlen(event->task->thread_name), <, CAPTURE_NAME_BYTES);
    }
    const char *name = NULL;
    switch (event->kind) {
    case KERNEL_EVENT_SAMPLE:
        check_sample(&event->sample);
        break;
    case KERNEL_EVENT_RUNTIME_DATA:
        touch(event->runtime_data.content.bytes, event->runtime_data.content.size);
        break;
    case KERNEL_EVENT_TASK:
        touch(event->text.bytes, event->text.size);
        break;
    case KERNEL_EVENT_MAPPING:
        g_assert_cmpuint(event->mapping.start, <, event->mapping.end);
        name = event->mapping.path;
        break;
    case KERNEL_EVENT_EXEC:
    case KERNEL_EVENT_RENAME:
        name = event->name;
        break;
    case KERNEL_EVENT_KERNEL_CODE:
        name = event->kernel_code.name;
        break;
    default:
        break;
    }
    g_free(g_strdup(name));
}

/* Returns the next record in its own heap block, with a size that the ring buffer's reader would
 * accept. */
static struct perf_event_header *take_record(struct input *input)
{
    struct perf_event_header header = TAKE(input, struct perf_event_header);
    header.size = sizeof header + MIN((uint16_t)(header.size - sizeof header), input->size) / 8 * 8;
    struct perf_event_header *record = g_malloc(header.size);
    *record = header;
    input_take(input, record + 1, header.size - sizeof header);
    return record;
}

static void run(struct input input)
{
    enum ring_format format = formats[TAKE(&input, uint64_t) % G_N_ELEMENTS(formats)];
    scoped(decoder) decoder = decoder_new(format);
    decoder_set_period(decoder, NS_PER_MS);
    g_autoptr(GPtrArray) held = g_ptr_array_new_with_free_func(g_free);
    while (input.size) {
        struct perf_event_header *record = take_record(&input);
        if (decoder_abandon_parts(decoder, decoder_time(decoder, record)))
            g_ptr_array_set_size(held, 0);
        g_ptr_array_add(held, record);
        int count = 0;
        bool is_done = decoder_read(decoder, record, on_event, &count);
        g_assert_cmpint(count, <=, is_done);
        if (format == RING_BPF_SAMPLES && record->type == PERF_RECORD_SAMPLE)
            g_assert_cmpint(count, ==, is_done);
        if (is_done)
            g_ptr_array_set_size(held, 0);
    }
}

/* Takes ownership of `record`. */
static void append(GByteArray *seed, GByteArray *record)
{
    g_byte_array_append(seed, record->data, record->len);
    g_byte_array_unref(record);
}

static GByteArray *named(GByteArray *record, const char *name)
{
    record_put_string(record, name);
    return record_end_at(record, FUZZ_BOOT_NS);
}

static void seed_sideband(GByteArray *seed)
{
    const uint64_t ids = (uint64_t)RECORD_TID << 32 | RECORD_PID;
    append(seed, named(PUT(record_begin(PERF_RECORD_MMAP2, 0), uint64_t, ids, 0x1000, 0x2000, 0, 8,
                           9, 1, 0),
                       "/app"));
    append(seed,
           named(PUT(record_begin(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC), uint64_t, ids),
                 "app"));
    append(seed, named(PUT(record_begin(PERF_RECORD_KSYMBOL, 0), uint64_t, -4096, 64), "bpf_prog"));
    append(seed, record_end(PUT(record_begin(PERF_RECORD_FORK, 0), uint64_t, ids, ids, 1, 1)));
    append(seed, record_end(PUT(record_begin(PERF_RECORD_LOST, 0), uint64_t, 0, 3, 1)));
    GByteArray *task = PUT(record_begin(PERF_RECORD_SAMPLE, 0), uint32_t, 1, 0, 0);
    append(seed, record_end(PUT(task, struct capture_task_record, {.kind = CAPTURE_FORK})));
}

static void seed(GPtrArray *seeds)
{
    seed_sideband(seed_add(seeds, &(uint64_t){0}, sizeof(uint64_t)));

    GByteArray *bpf = seed_add(seeds, &(uint64_t){1}, sizeof(uint64_t));
    append(bpf, record_of_bpf(CAPTURE_PART, FUZZ_BOOT_NS, 0x7000, 16, 1));
    append(bpf, record_of_bpf(CAPTURE_SAMPLE, FUZZ_BOOT_NS, 0x7010, 16, 2));

    GByteArray *sample = PUT(record_begin(PERF_RECORD_SAMPLE, 0), uint32_t, RECORD_PID, RECORD_TID);
    PUT(sample, uint64_t, FUZZ_BOOT_NS, 1, -4096, PERF_SAMPLE_REGS_ABI_64);
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        PUT(sample, uint64_t, i);
    PUT(sample, uint64_t, 16, 0, 0,
        8); /* the size, the stack bytes, and how many bytes were copied */
    append(seed_add(seeds, &(uint64_t){2}, sizeof(uint64_t)), record_end(sample));
}

const struct target target = {.run = run, .seed = seed};
