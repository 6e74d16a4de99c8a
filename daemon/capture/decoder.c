#include "daemon/capture/decoder.h"

#include <arch-perf.h>
#include <glib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "common/byte-cursor.h"
#include "common/clock.h"
#include "daemon/capture/bpf/tick-weight.h"
#include "proto/chunk.pb-c.h"

/* The most runs in one sample. In the worst case, every second page of the stack is not resident,
 * so each page that is copied is a separate run. */
#define RUNS_MAX (CAPTURE_PAGES_MAX / 2 + CAPTURE_RANGES_MAX)
/* BPF sends a deep stack as several records: parts, and then the sample. One interrupt writes them
 * all, so if the parts have waited this long, their sample was lost. */
#define PARTS_OVERDUE_NS (500 * NS_PER_MS)
/* The most steal time that is carried over to the next reading of /proc/stat: two of that file's
 * units of 10 ms. */
#define STEAL_CARRIED_MAX_NS (20 * NS_PER_MS)

struct decoder {
    enum ring_format format;
    int64_t period_ns;
    struct tick_history ticks;
    uint64_t steal_ns;  /* not yet assigned to any tick */
    double steal_share; /* the fraction of recent time that was stolen */

    uint64_t runs_tick_ns; /* identifies the sample that `runs` belong to */
    size_t run_count;
    struct stack_run runs[RUNS_MAX];

    struct capture_task task;
    struct user_state user;
    uint64_t kernel_frames[KERNEL_MAX_FRAMES];
};

enum decoded {
    DECODED_NOTHING,
    DECODED_PART,
    DECODED_EVENT
};

static void read_ids(struct byte_cursor *fields, struct kernel_event *out)
{
    out->pid = BYTE_CURSOR_READ(fields, uint32_t);
    out->tid = BYTE_CURSOR_READ(fields, uint32_t);
}

static void read_kernel_frames(struct decoder *decoder, struct byte_cursor *fields,
                               struct captured_sample *sample)
{
    size_t count = 0;
    for (uint64_t left = BYTE_CURSOR_READ(fields, uint64_t); left && !fields->failed; left--) {
        uint64_t address = BYTE_CURSOR_READ(fields, uint64_t);
        if (address < PERF_CONTEXT_MAX && count < KERNEL_MAX_FRAMES) {
            decoder->kernel_frames[count] = count ? address - 1 : address;
            count++;
        }
    }
    sample->kernel_frames = decoder->kernel_frames;
    sample->kernel_frame_count = count;
}

static void set_task(struct decoder *decoder, const struct capture_task *task,
                     struct kernel_event *out)
{
    decoder->task = *task;
    decoder->task.process_name[CAPTURE_NAME_BYTES - 1] = 0;
    decoder->task.thread_name[CAPTURE_NAME_BYTES - 1] = 0;
    decoder->task.place.host_name[CAPTURE_HOST_NAME_BYTES - 1] = 0;
    out->task = &decoder->task;
    out->pid = task->pid;
    out->tid = task->tid;
}

static enum decoded read_task(struct decoder *decoder, struct byte_cursor *fields,
                              struct kernel_event *out)
{
    struct capture_task_record record = BYTE_CURSOR_READ(fields, struct capture_task_record);
    fields->failed |=
        record.kind != CAPTURE_FORK && record.kind != CAPTURE_EXEC && record.kind != CAPTURE_TITLE;
    out->kind = KERNEL_EVENT_TASK;
    const char *text = (const char *)byte_cursor_bytes(fields, record.text_bytes);
    out->text = (struct captured_text){record.kind, text, record.text_bytes};
    set_task(decoder, &record.task, out);
    return DECODED_EVENT;
}

static enum decoded read_bpf_sample(struct decoder *decoder, struct byte_cursor *fields,
                                    struct kernel_event *out)
{
    byte_cursor_bytes(fields, sizeof(uint64_t)); /* time */
    read_kernel_frames(decoder, fields, &out->sample);
    byte_cursor_bytes(fields, sizeof(uint32_t)); /* the size of what BPF wrote */
    struct byte_cursor ahead = *fields;
    uint32_t kind = BYTE_CURSOR_READ(&ahead, uint32_t);
    if (kind == CAPTURE_TITLE)
        return read_task(decoder, fields, out);
    if (kind == CAPTURE_RUNTIME_DATA) {
        struct capture_runtime_data data = BYTE_CURSOR_READ(fields, struct capture_runtime_data);
        kernel_event_set_runtime_data(out, &data, byte_cursor_bytes(fields, data.bytes));
        return DECODED_EVENT;
    }

    struct capture_record record = BYTE_CURSOR_READ(fields, struct capture_record);
    const uint8_t *stack = byte_cursor_bytes(fields, record.stack_bytes);
    const uint8_t *runtime = byte_cursor_bytes(fields, record.runtime_bytes);

    /* Drops the parts of an earlier sample whose last record was lost to a full ring. */
    if (record.tick_ns != decoder->runs_tick_ns)
        decoder->run_count = 0;
    decoder->runs_tick_ns = record.tick_ns;
    if (stack && record.stack_bytes && decoder->run_count < RUNS_MAX)
        decoder->runs[decoder->run_count++] =
            (struct stack_run){record.stack_address, stack, record.stack_bytes};
    if (record.kind == CAPTURE_PART)
        return DECODED_PART;
    fields->failed |= record.kind != CAPTURE_SAMPLE || record.weight_ns > INT64_MAX ||
                      record.stolen_ns > INT64_MAX;

    set_task(decoder, &record.task, out);
    out->sample.weight_ns = (int64_t)record.weight_ns;
    out->sample.stolen_ns = (int64_t)record.stolen_ns;
    if (record.flags & CAPTURE_HAS_USER_STACK) {
        user_state_read_record(&decoder->user, &record, runtime);
        decoder->user.runs = decoder->runs;
        decoder->user.run_count = decoder->run_count;
        out->sample.user = &decoder->user;
    }
    return DECODED_EVENT;
}

/* Returns how much steal time to assign to this tick, since /proc/stat gives only a total. A late
 * tick gets enough to explain its lateness. Other ticks get equal shares. */
static uint64_t take_steal_ns(struct decoder *decoder, const struct tick *tick)
{
    uint64_t gap_ns = tick->time_ns - decoder->ticks.last_ns;
    uint64_t late_ns = gap_ns > tick->period_ns + TICK_JITTER_NS ? gap_ns - tick->period_ns : 0;
    uint64_t share_ns = (uint64_t)(decoder->steal_share * (double)tick->period_ns);
    uint64_t taken_ns = MIN(MAX(late_ns, share_ns), decoder->steal_ns);
    decoder->steal_ns -= taken_ns;
    return taken_ns;
}

static void weigh(struct decoder *decoder, struct kernel_event *out)
{
    struct tick tick = {
        .time_ns = out->time_ns,
        .period_ns = MAX(decoder->period_ns, 1),
        .is_idle = !out->pid,
        .was_stopped = !decoder->ticks.last_ns,
    };
    tick.steal_ns = take_steal_ns(decoder, &tick);
    struct tick_weight weight = tick_weigh(&decoder->ticks, &tick);
    out->sample.weight_ns = (int64_t)weight.cpu_ns;
    out->sample.stolen_ns = (int64_t)weight.stolen_ns;
}

static enum decoded read_perf_sample(struct decoder *decoder, struct byte_cursor *fields,
                                     struct kernel_event *out)
{
    read_ids(fields, out);
    byte_cursor_bytes(fields, sizeof(uint64_t)); /* time */
    read_kernel_frames(decoder, fields, &out->sample);
    weigh(decoder, out);
    /* An exiting task releases its ids shortly before it stops running. */
    if (out->pid == UINT32_MAX || out->tid == UINT32_MAX)
        return DECODED_NOTHING;
    if (!out->pid) {
        out->kind = KERNEL_EVENT_IDLE_TICK;
        return DECODED_EVENT;
    }

    uint64_t abi = BYTE_CURSOR_READ(fields, uint64_t);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return DECODED_EVENT;
    struct user_state *user = &decoder->user;
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        user->registers[perf_register_order[i]] = BYTE_CURSOR_READ(fields, uint64_t);
    uint64_t room = BYTE_CURSOR_READ(fields, uint64_t);
    const uint8_t *stack = byte_cursor_bytes(fields, room);
    uint64_t copied = room ? BYTE_CURSOR_READ(fields, uint64_t) : 0;
    fields->failed |= copied > room;

    decoder->runs[0] = (struct stack_run){user->registers[REGISTER_SP], stack, copied};
    user->runs = decoder->runs;
    user->run_count = copied != 0;
    user->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    /* During an exec or an exit, the stack that the registers point to is gone. */
    if (copied || !out->sample.kernel_frame_count)
        out->sample.user = user;
    return DECODED_EVENT;
}

static void read_mapping(struct byte_cursor *fields, struct kernel_event *out)
{
    struct captured_mapping *mapping = &out->mapping;
    out->kind = KERNEL_EVENT_MAPPING;
    read_ids(fields, out);
    mapping->start = BYTE_CURSOR_READ(fields, uint64_t);
    mapping->end = mapping->start + BYTE_CURSOR_READ(fields, uint64_t);
    mapping->offset = BYTE_CURSOR_READ(fields, uint64_t);
    /* The device and inode come next, even if `misc` has PERF_RECORD_MISC_MMAP_BUILD_ID. The kernel
     * leaves that flag set after it writes the same record for another profiler. */
    uint32_t major = BYTE_CURSOR_READ(fields, uint32_t);
    mapping->device = makedev(major, BYTE_CURSOR_READ(fields, uint32_t));
    mapping->inode = BYTE_CURSOR_READ(fields, uint64_t);
    mapping->inode_generation = BYTE_CURSOR_READ(fields, uint64_t);
    byte_cursor_bytes(fields, sizeof(uint32_t)); /* protection */
    mapping->is_shared = BYTE_CURSOR_READ(fields, uint32_t) & MAP_SHARED;
    mapping->path = byte_cursor_string(fields);
    fields->failed |= mapping->end <= mapping->start;
}

static void read_kernel_code(struct byte_cursor *fields, struct kernel_event *out)
{
    out->kind = KERNEL_EVENT_KERNEL_CODE;
    out->kernel_code.address = BYTE_CURSOR_READ(fields, uint64_t);
    out->kernel_code.size = BYTE_CURSOR_READ(fields, uint32_t);
    byte_cursor_bytes(fields, sizeof(uint16_t)); /* type */
    bool gone = BYTE_CURSOR_READ(fields, uint16_t) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    out->kernel_code.name = gone ? NULL : byte_cursor_string(fields);
}

static enum decoded read_lost(const struct decoder *decoder, struct byte_cursor *fields,
                              struct kernel_event *out)
{
    /* The BPF program counts its own lost samples. The kernel counts records, and one sample may be
     * several records. */
    if (decoder->format == RING_BPF_SAMPLES)
        return DECODED_NOTHING;
    byte_cursor_bytes(fields, sizeof(uint64_t)); /* id */
    out->kind = KERNEL_EVENT_LOSS;
    out->loss.count = BYTE_CURSOR_READ(fields, uint64_t);
    out->loss.cause = decoder->format == RING_SIDEBAND ? PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND
                                                       : PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL;
    return DECODED_EVENT;
}

static enum decoded read_record(struct decoder *decoder, const struct perf_event_header *record,
                                struct byte_cursor *fields, struct kernel_event *out)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        if (decoder->format == RING_SIDEBAND) {
            byte_cursor_bytes(fields, sizeof(uint64_t) + sizeof(uint32_t)); /* time and size */
            return read_task(decoder, fields, out);
        }
        out->kind = KERNEL_EVENT_SAMPLE;
        return decoder->format == RING_BPF_SAMPLES ? read_bpf_sample(decoder, fields, out)
                                                   : read_perf_sample(decoder, fields, out);
    case PERF_RECORD_LOST:
        return read_lost(decoder, fields, out);
    case PERF_RECORD_KSYMBOL:
        read_kernel_code(fields, out);
        return DECODED_EVENT;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->kind = record->type == PERF_RECORD_FORK ? KERNEL_EVENT_FORK : KERNEL_EVENT_EXIT;
        out->pid = BYTE_CURSOR_READ(fields, uint32_t);
        out->parent.pid = BYTE_CURSOR_READ(fields, uint32_t);
        out->tid = BYTE_CURSOR_READ(fields, uint32_t);
        out->parent.tid = BYTE_CURSOR_READ(fields, uint32_t);
        break;
    case PERF_RECORD_COMM:
        out->kind =
            record->misc & PERF_RECORD_MISC_COMM_EXEC ? KERNEL_EVENT_EXEC : KERNEL_EVENT_RENAME;
        read_ids(fields, out);
        out->name = byte_cursor_string(fields);
        break;
    case PERF_RECORD_MMAP2:
        read_mapping(fields, out);
        break;
    default:
        return DECODED_NOTHING;
    }
    /* A task outside the daemon's PID namespace has no id there. */
    return out->pid && out->pid != UINT32_MAX ? DECODED_EVENT : DECODED_NOTHING;
}

struct decoder *decoder_new(enum ring_format format)
{
    struct decoder *decoder = g_new0(struct decoder, 1);
    decoder->format = format;
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    g_free(decoder);
}

void decoder_set_period(struct decoder *decoder, int64_t period_ns)
{
    decoder->period_ns = period_ns;
}

void decoder_add_steal(struct decoder *decoder, int64_t steal_ns, int64_t span_ns)
{
    /* Steal time that is left over from a period without ticks must not reduce later weights. */
    decoder->steal_ns = MIN(decoder->steal_ns, STEAL_CARRIED_MAX_NS) + steal_ns;
    decoder->steal_share = MIN((double)steal_ns / (double)span_ns, 1);
}

int64_t decoder_time(const struct decoder *decoder, const struct perf_event_header *record)
{
    /* In a sample the time comes first, or after the ids if the sample has ids. In other records
     * the time comes last. */
    size_t words = record->size / sizeof(uint64_t);
    size_t word = decoder->format == RING_PERF_SAMPLES ? 2 : 1;
    if (words <= word)
        return 0;
    return ((const int64_t *)record)[record->type == PERF_RECORD_SAMPLE ? word : words - 1];
}

bool decoder_read(struct decoder *decoder, const struct perf_event_header *record,
                  kernel_event_handler *handler, void *context)
{
    struct byte_cursor fields = {.bytes = (const void *)(record + 1),
                                 .size = record->size - sizeof *record};
    struct kernel_event event;
    memset(&event, 0, sizeof event);
    event.time_ns = decoder_time(decoder, record);

    enum decoded decoded = read_record(decoder, record, &fields, &event);
    if (fields.failed) {
        decoded = DECODED_EVENT;
        event.kind = KERNEL_EVENT_LOSS;
        event.loss.count = 1;
        event.loss.cause = decoder->format == RING_SIDEBAND
                               ? PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND
                               : PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED;
    }
    if (decoded == DECODED_PART)
        return false;
    if (decoded == DECODED_EVENT)
        handler(context, &event);
    decoder->run_count = 0;
    return true;
}

bool decoder_abandon_parts(struct decoder *decoder, int64_t now_ns)
{
    if (!decoder->run_count || decoder->runs_tick_ns + PARTS_OVERDUE_NS > (uint64_t)now_ns)
        return false;
    decoder->run_count = 0;
    return true;
}
