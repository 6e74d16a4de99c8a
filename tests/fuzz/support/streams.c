#include "tests/fuzz/support/streams.h"

#include "common/stream/chunk-table.h"
#include "common/stream/stream-file.h"

static uint32_t add_thread(struct dictionary *dictionary, const char *name,
                           struct process_entry process)
{
    process.start_ns = process.since_ns = STORY_SINCE_NS + process.pid;
    process.name = dictionary_add_string(dictionary, name);
    process.cgroup = dictionary_add_string(dictionary, "/system.slice/shop.service");
    process.dumpable = 1;
    struct thread_entry thread = {dictionary_add_process(dictionary, &process),
                                  process.pid,
                                  process.name,
                                  {process.nested[0].id}};
    return dictionary_add_thread(dictionary, &thread);
}

static uint32_t add_inlined_kernel_call(struct dictionary *dictionary, uint32_t caller)
{
    struct module_entry kernel = {.kind = MODULE_KERNEL,
                                  .path = dictionary_add_string(dictionary, "[kernel]")};
    struct function_entry function = {.module = dictionary_add_module(dictionary, &kernel),
                                      .file = dictionary_add_string(dictionary, "/a.c"),
                                      .line = 3,
                                      .debug_info = DEBUG_INFO_PRESENT};
    struct source_frame frames[2];
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++) {
        function.name = dictionary_add_string(dictionary, i ? "copy" : "read");
        frames[i] =
            (struct source_frame){dictionary_add_function(dictionary, &function), function.file, 5};
    }
    uint32_t location = dictionary_add_location(dictionary, function.module, 0x40);
    dictionary_name_location(dictionary, location, frames, G_N_ELEMENTS(frames));
    return dictionary_add_stack(dictionary, caller, location);
}

void story_add(struct fixture *fixture)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    uint32_t threads[2] = {add_thread(dictionary, "sh", (struct process_entry){.pid = 10})};
    threads[1] = add_thread(dictionary, "app",
                            (struct process_entry){
                                .pid = 11,
                                .parent = dictionary_thread(dictionary, threads[0])->process,
                                .uid = STORY_UID,
                                .label = dictionary_add_string(dictionary, "app app.py"),
                                .container = dictionary_add_string(dictionary, "3f2a1b9c0d12"),
                                .host_name = dictionary_add_string(dictionary, "shop-x2x7k"),
                                .nested = {{STORY_PID_NAMESPACE, 1}},
                            });
    uint32_t stacks[3] = {fixture_add_stack(fixture, "/app", "main;work;work"),
                          fixture_add_stack(fixture, "/app", "main;idle")};
    stacks[2] = add_inlined_kernel_call(dictionary, stacks[1]);

    static const uint32_t flags[] = {
        0, 0, 0, 0, 0, 0, SAMPLE_INCOMPLETE, SAMPLE_OFF_CPU, SAMPLE_SUSPENDED};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        struct sample sample = {STORY_SINCE_NS + (int64_t)i * NS_PER_S,
                                NS_PER_S,
                                threads[i % 2],
                                stacks[i % 3],
                                flags[i],
                                0};
        g_array_append_val(fixture->sent->samples, sample);
    }
    for (uint32_t i = 0; i < 2; i++) {
        struct sample wait = {STORY_SINCE_NS,
                              NS_PER_S,
                              threads[i],
                              stacks[i],
                              wait_flags(WAIT_LOCK) | (i ? SAMPLE_SUMMED : SAMPLE_UNUSUAL),
                              0,
                              i * 3000000,
                              i * 7};
        g_array_append_val(fixture->sent->samples, wait);
    }
    for (uint32_t kind = EVENT_UNKNOWN + 1; kind < EVENT_KIND_COUNT; kind++) {
        bool is_missing_data = kind == EVENT_LOSS || kind == EVENT_GAP;
        bool has_value = is_missing_data || kind == EVENT_TOTAL;
        struct event event = {
            .time_ns = STORY_SINCE_NS + (kind == EVENT_EXIT ? 15 : kind / 2) * NS_PER_S,
            .duration_ns = has_value || kind == EVENT_REGION ? 2 * NS_PER_S : 0,
            .value = has_value ? 1000 : 0,
            .kind = kind,
            .cause = is_missing_data,
            .process = is_missing_data ? 0 : dictionary_thread(dictionary, threads[1])->process,
            .thread = kind == EVENT_MARK || kind == EVENT_REGION ? threads[1] : 0,
        };
        event.name =
            dictionary_add_string(dictionary, event_is_lifecycle(&event) ? "/app" : "frame");
        g_array_append_val(fixture->sent->events, event);
    }
}

/* Extends the story to the limits of what a reader accepts, and adds a thread with a malicious
 * name. */
static void exaggerate(struct fixture *fixture, int64_t epoch_ns)
{
    const char *name = "\x1b[2J\n\xff\xe2\x80\xae\xe6\xbc\xa2</script>\"\\;%s";
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct thread_entry entry =
        *dictionary_thread(dictionary, fixture_add_thread(fixture, name, 1));
    struct process_entry process = *dictionary_process(dictionary, entry.process);
    process.label = process.container = process.host_name = process.cgroup = entry.name;
    entry.process = dictionary_add_process(dictionary, &process);
    uint32_t thread = dictionary_add_thread(dictionary, &entry);
    uint32_t stack = fixture_add_stack(fixture, name, name);
    int64_t latest_ns = TIME_MAX_NS - epoch_ns;
    GArray *samples = fixture->sent->samples;
    struct sample sample = {latest_ns, TIME_MAX_NS / 2, thread, stack, 0, 0};
    g_array_append_val(samples, sample);
    sample = (struct sample){0, TIME_MAX_NS / 4, thread, stack, SAMPLE_OFF_CPU};
    g_array_append_val(samples, sample);
    GArray *events = fixture->sent->events;
    for (guint i = 0, count = events->len; i < 2 * count; i++) {
        struct event event = g_array_index(events, struct event, i / 2);
        event.time_ns = i % 2 ? latest_ns : -TIME_MAX_NS / 2;
        event.duration_ns = event.duration_ns ? TIME_MAX_NS : 0;
        event.value = UINT64_MAX;
        event.name = entry.name;
        g_array_append_val(events, event);
    }
}

void streams_seed(GPtrArray *seeds, size_t prefix_bytes)
{
    g_autofree void *prefix = g_malloc0(prefix_bytes + 1);
    for (int variant = 0; variant < 8; variant++) {
        GByteArray *seed = seed_add(seeds, prefix, prefix_bytes);
        Profd__Header header = PROFD__HEADER__INIT;
        header.version = STREAM_VERSION;
        header.epoch_ns = FUZZ_EPOCH_NS;
        header.since_ns = STORY_SINCE_NS;
        header.cpu_count = 2;
        header.frequency_hz = 99;
        header.wall = variant > 0;
        header.highlight = &(ProtobufCBinaryData){4, (uint8_t *)"work"};
        header.n_highlight = variant == 1;
        framing_append_header(seed, &header);

        scoped(fixture) fixture = fixture_new();
        g_autoptr(GRand) random = g_rand_new_with_seed(variant);
        if (variant >= 6)
            fixture_make_compact(fixture);
        for (int chunk = 0; chunk <= variant % 2; chunk++) {
            if (variant < STORY_SEED_COUNT || variant == 6)
                story_add(fixture);
            else if (fixture->is_compact)
                fixture_add_random_lives(fixture, random, 3);
            else
                fixture_add_random(fixture, random, 2);
            if (variant == 2)
                exaggerate(fixture, header.epoch_ns);
            fixture_write(fixture);
            g_byte_array_append(seed, fixture->bytes->data, fixture->bytes->len);
            batch_clear(fixture->sent);
        }
        Profd__End end = PROFD__END__INIT;
        end.until_ns = STORY_UNTIL_NS;
        framing_append_end(seed, &end);
    }
}

GByteArray *streams_pack(struct input records)
{
    scoped(file_packer) packer = file_packer_new(1);
    g_autoptr(GByteArray) record = g_byte_array_new();
    GByteArray *file = g_byte_array_new();
    file_packer_pack(packer, record, file);
    while (records.size) {
        g_byte_array_set_size(record, framing_measure(records.bytes, records.size) ?: records.size);
        input_take(&records, record->data, record->len);
        file_packer_pack(packer, record, file);
    }
    return file;
}

static void check_span(int64_t time_ns, int64_t duration_ns)
{
    int64_t end_ns;
    g_assert_cmpint(duration_ns, >=, 0);
    g_assert_false(__builtin_add_overflow(time_ns, duration_ns, &end_ns));
}

void streams_check_batch(const struct dictionary *dictionary, const struct batch *batch)
{
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        check_span(sample->time_ns, sample->weight_ns);
        g_assert_cmpuint(dictionary_thread(dictionary, sample->thread)->process, !=, 0);
        for (uint32_t id = sample->stack; id; id = dictionary_stack(dictionary, id)->parent)
            g_assert_cmpuint(dictionary_stack(dictionary, id)->parent, <, id);
    }
    for (guint i = 0; i < batch->events->len; i++) {
        const struct event *event = &g_array_index(batch->events, struct event, i);
        check_span(event->time_ns, event->duration_ns);
        g_assert_cmpuint(event->cause, <,
                         event->kind == EVENT_GAP ? GAP_CAUSE_COUNT : LOSS_CAUSE_COUNT);
        g_assert_cmpuint(event->process, <=, dictionary_count(dictionary, ENTRY_PROCESS));
        g_assert_cmpuint(event->thread, <=, dictionary_count(dictionary, ENTRY_THREAD));
        g_assert_cmpuint(event->name, <=, dictionary_count(dictionary, ENTRY_STRING));
    }
}
