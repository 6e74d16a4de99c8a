/*
 * record-replay PROGRAM OUTPUT: makes program.rings. Run it as root after a change to program.s or
 * to the layout of a capture record:
 *
 *     ninja -C build update-recording
 *
 * The records are the kernel's own. This tool keeps a fixed number of samples, and overwrites the
 * fields that depend on the machine or on chance, so that the tests' answers stay the same.
 */
#include "common/clock.h"
#include "tests/unit/capture/records.h"
#include "tests/unit/pipeline/replay/recording.h"

/* program.s has the number of the current scene in this register, and otherwise 0. */
#define SCENE_REGISTER REGISTER_SI
#define SCENE_COUNT 5
#define SAMPLES_PER_RUN 2
#define EVENT_INTERVAL_NS (10 * NS_PER_MS)
#define RECORDED_UID 1000

/* The start of a PERF_RECORD_MMAP2. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    uint32_t major, minor;
    uint64_t inode, inode_generation;
    uint32_t protection, flags;
};

struct editor {
    GPtrArray *output;
    int64_t now_ns;           /* of the event that is being written */
    int64_t started_ns[2];    /* of the program and of its child */
    uint64_t scene;           /* of the latest sample */
    unsigned samples_of_run;  /* how many samples in a row have been of that scene */
    struct kernel_event seen; /* its pid is 0 unless the event is to be kept */
};

static bool keeps_sample(struct editor *editor, const struct captured_sample *sample)
{
    uint64_t scene = sample->user ? sample->user->registers[SCENE_REGISTER] : 0;
    /* Kernel frames are addresses in this machine's kernel. */
    if (sample->kernel_frame_count || scene < 1 || scene > SCENE_COUNT)
        return false;
    editor->samples_of_run = scene == editor->scene ? editor->samples_of_run + 1 : 1;
    editor->scene = scene;
    return editor->samples_of_run <= SAMPLES_PER_RUN;
}

static bool keeps(struct editor *editor, const struct kernel_event *event)
{
    if (event->kind == KERNEL_EVENT_LOSS)
        g_error("records were lost: try again");
    if (event->pid <= (uint32_t)getpid())
        return false;
    /* Which pseudo-files a process maps depends on the kernel. */
    if (event->kind == KERNEL_EVENT_MAPPING)
        return event->mapping.inode;
    return event->kind != KERNEL_EVENT_SAMPLE || keeps_sample(editor, &event->sample);
}

static void on_event(void *context, const struct kernel_event *event)
{
    struct editor *editor = context;
    if (keeps(editor, event))
        editor->seen = *event;
}

static void edit_task(const struct editor *editor, void *unaligned)
{
    struct capture_task task;
    memcpy(&task, unaligned, sizeof task);
    task.start_ns = editor->started_ns[task.pid % 2];
    task.cgroup_id = 0;
    task.place = (struct capture_place){0};
    task.uid = RECORDED_UID;
    memcpy(unaligned, &task, sizeof task);
}

/* A sample of scene N weighs N milliseconds, and N more microseconds were stolen from it. */
static void edit_sample(const struct editor *editor, void *unaligned)
{
    struct capture_record sample;
    memcpy(&sample, unaligned, sizeof sample);
    sample.tick_ns = editor->now_ns;
    sample.weight_ns = editor->scene * NS_PER_MS;
    sample.stolen_ns = editor->scene * NS_PER_US;
    edit_task(editor, &sample.task);
    memcpy(unaligned, &sample, sizeof sample);
}

static GByteArray *edited_mapping(const struct editor *editor, const void *record)
{
    struct mapping_record mapping = *(const struct mapping_record *)record;
    mapping.major = mapping.minor = mapping.inode = mapping.inode_generation = 1;
    GByteArray *edited = PUT(g_byte_array_new(), struct mapping_record, mapping);
    record_put_string(edited, RECORDED_PATH);
    return record_end_at(edited, editor->now_ns);
}

static void write_record(struct editor *editor, struct recorded *original)
{
    struct perf_event_header *record = &original->record;
    int64_t *words = (void *)record;
    size_t word_count = record->size / sizeof *words;
    g_autoptr(GByteArray) mapping = NULL;
    if (record->type == PERF_RECORD_MMAP2) {
        mapping = edited_mapping(editor, record);
        record = (void *)mapping->data;
    } else if (record->type != PERF_RECORD_SAMPLE) {
        words[word_count - 1] = editor->now_ns;
        if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT)
            words[word_count - 2] = editor->now_ns;
    } else if (original->format == RING_SIDEBAND) {
        words[1] = editor->now_ns;
        edit_task(editor, (char *)&words[2] + sizeof(uint32_t) +
                              offsetof(struct capture_task_record, task));
    } else {
        words[1] = editor->now_ns;
        edit_sample(editor, (char *)&words[3 + words[2]] + sizeof(uint32_t));
    }
    /* Each process gets a CPU of its own, so that there are always four rings to merge. */
    struct recorded prefix = {
        .time_ns = editor->now_ns, .cpu = editor->seen.pid % 2, .format = original->format};
    recording_add(editor->output, &prefix, record);
}

/* The program never runs on two CPUs at once, so the parts of a sample are next to each other. */
static GPtrArray *edit(GPtrArray *captured)
{
    struct editor editor = {.output = g_ptr_array_new_with_free_func(g_free)};
    scoped(decoder) sideband = decoder_new(RING_SIDEBAND);
    scoped(decoder) samples = decoder_new(RING_BPF_SAMPLES);
    for (guint first = 0, last = 0; last < captured->len; last++) {
        struct recorded *each = captured->pdata[last];
        editor.seen.pid = 0;
        if (!decoder_read(each->format == RING_SIDEBAND ? sideband : samples, &each->record,
                          on_event, &editor))
            continue;
        if (editor.seen.pid) {
            editor.now_ns += EVENT_INTERVAL_NS;
            if (editor.seen.kind == KERNEL_EVENT_FORK || editor.seen.kind == KERNEL_EVENT_TASK)
                editor.started_ns[editor.seen.pid % 2] =
                    editor.started_ns[editor.seen.pid % 2] ?: editor.now_ns;
            for (guint i = first; i <= last; i++)
                write_record(&editor, captured->pdata[i]);
        }
        first = last + 1;
    }
    return editor.output;
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 3);
    g_autoptr(GPtrArray) captured = recording_capture((char *[]){argv[1], NULL}, (char *[]){NULL});
    g_autoptr(GPtrArray) edited = edit(captured);
    recording_save(edited, argv[2]);
    return 0;
}
