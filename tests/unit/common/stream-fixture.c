#include "tests/unit/common/stream-fixture.h"

#include <inttypes.h>

#include "common/byte-cursor.h"
#include "common/stream/life-list.h"
#include "common/stream/quick-unpack.h"

struct fixture *fixture_new(void)
{
    struct fixture *fixture = g_new0(struct fixture, 1);
    fixture->sent_dictionary = dictionary_new();
    fixture->sent = batch_new();
    fixture->writer = chunk_writer_new(0);
    fixture->bytes = g_byte_array_new();
    fixture->dictionary = dictionary_new();
    fixture->received = batch_new();
    fixture->reader = chunk_reader_new(fixture->dictionary, 0);
    return fixture;
}

void fixture_free(struct fixture *fixture)
{
    chunk_reader_free(fixture->reader);
    batch_free(fixture->received);
    dictionary_free(fixture->dictionary);
    g_byte_array_unref(fixture->bytes);
    chunk_writer_free(fixture->writer);
    batch_free(fixture->sent);
    dictionary_free(fixture->sent_dictionary);
    g_free(fixture);
}

uint32_t fixture_add_thread(struct fixture *fixture, const char *name, uint32_t parent_process)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct process_entry process = {
        .pid = dictionary_count(dictionary, ENTRY_PROCESS) + 1,
        .parent = parent_process,
        .name = dictionary_add_string(dictionary, name),
    };
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process),
        .tid = process.pid,
        .name = process.name,
    };
    return dictionary_add_thread(dictionary, &thread);
}

uint32_t fixture_add_stack(struct fixture *fixture, const char *module, const char *functions)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct module_entry file = {.kind = MODULE_FILE,
                                .path = dictionary_add_string(dictionary, module)};
    struct function_entry function = {.module = dictionary_add_module(dictionary, &file)};
    g_auto(GStrv) names = g_strsplit(functions, ";", -1);
    uint32_t stack = 0;
    for (char **name = names; *name; name++) {
        function.name = dictionary_add_string(dictionary, *name);
        struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
        uint32_t location = dictionary_add_location(dictionary, function.module, g_str_hash(*name));
        dictionary_name_location(dictionary, location, &frame, 1);
        stack = dictionary_add_stack(dictionary, stack, location);
    }
    return stack;
}

void fixture_add_sample(struct fixture *fixture, uint32_t thread, uint32_t stack)
{
    struct sample sample = {
        .time_ns = (int64_t)fixture->sent->samples->len * 1000,
        .weight_ns = 1000,
        .thread = thread,
        .stack = stack,
    };
    g_array_append_val(fixture->sent->samples, sample);
}

static uint32_t below(GRand *random, uint32_t limit)
{
    return g_rand_int(random) % limit;
}

/* Returns a number of any magnitude, which is often 0 or all ones. */
static uint64_t any_number(GRand *random)
{
    if (!below(random, 4))
        return below(random, 2) ? 0 : UINT64_MAX;
    return ((uint64_t)g_rand_int(random) << 32 | g_rand_int(random)) >> below(random, 64);
}

static int64_t any_duration(GRand *random)
{
    return (int64_t)(any_number(random) >> 2);
}

static int64_t any_moment(GRand *random)
{
    return below(random, 2) ? any_duration(random) : -any_duration(random);
}

/* Returns a valid id of this kind, or 0 for none. */
static uint32_t any_id(const struct dictionary *dictionary, GRand *random, enum entry_kind kind)
{
    return below(random, dictionary_count(dictionary, kind) + 1);
}

static uint32_t any_string(struct dictionary *dictionary, GRand *random)
{
    if (below(random, 2))
        return any_id(dictionary, random, ENTRY_STRING);
    char text[12] = {0};
    for (size_t i = below(random, sizeof text); i > 0; i--)
        text[i - 1] = (char)(1 + below(random, 255));
    return dictionary_add_string(dictionary, text);
}

static void add_random_code(struct dictionary *dictionary, GRand *random)
{
    struct module_entry module = {
        any_number(random),
        (int64_t)any_number(random),
        below(random, MODULE_SCRIPT + 1),
        any_string(dictionary, random),
        any_string(dictionary, random),
        any_number(random),
        any_string(dictionary, random),
        below(random, LANGUAGE_COUNT),
        any_string(dictionary, random),
    };
    struct function_entry function = {
        any_number(random),
        dictionary_add_module(dictionary, &module),
        any_string(dictionary, random),
        any_string(dictionary, random),
        any_number(random),
        any_number(random),
        below(random, DEBUG_INFO_COUNT),
        any_string(dictionary, random),
        below(random, 2),
        any_number(random),
    };
    struct source_frame frames[3] = {
        {dictionary_add_function(dictionary, &function), function.file, any_number(random)}};
    for (size_t i = 1; i < G_N_ELEMENTS(frames); i++)
        frames[i] = (struct source_frame){any_id(dictionary, random, ENTRY_FUNCTION),
                                          any_string(dictionary, random), any_number(random)};
    dictionary_add_location(dictionary, any_id(dictionary, random, ENTRY_MODULE),
                            any_number(random));
    /* The location is often one that an earlier chunk has already carried. */
    dictionary_name_location(dictionary, any_id(dictionary, random, ENTRY_LOCATION), frames,
                             1 + below(random, G_N_ELEMENTS(frames)));

    uint32_t stack = any_id(dictionary, random, ENTRY_STACK);
    for (uint32_t i = below(random, 4); i > 0; i--)
        stack = dictionary_add_stack(dictionary, stack, any_id(dictionary, random, ENTRY_LOCATION));
}

static void add_random_task(struct dictionary *dictionary, GRand *random)
{
    struct process_entry process = {
        .start_ns = any_moment(random),
        .since_ns = any_moment(random),
        .pid = any_number(random),
        .parent = any_id(dictionary, random, ENTRY_PROCESS),
        .name = any_string(dictionary, random),
        .cgroup = any_string(dictionary, random),
        .uid = any_number(random),
        .dumpable = below(random, 2),
    };
    struct thread_entry thread = {.tid = any_number(random),
                                  .name = any_string(dictionary, random)};
    for (uint32_t level = below(random, NESTED_NAMESPACES_MAX + 1); level > 0; level--) {
        process.nested[level - 1] = (struct nested_id){any_number(random), any_number(random)};
        thread.nested_tids[level - 1] = any_number(random);
    }
    thread.process = dictionary_add_process(dictionary, &process);
    dictionary_add_thread(dictionary, &thread);
}

static void add_random_event(struct fixture *fixture, GRand *random)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    struct event event = {
        any_moment(random),
        any_duration(random),
        any_number(random),
        below(random, EVENT_KIND_COUNT),
        below(random, GAP_SUSPENDED + 1),
        any_id(dictionary, random, ENTRY_PROCESS),
        any_id(dictionary, random, ENTRY_THREAD),
        any_string(dictionary, random),
        below(random, 3) ? 0 : (uint32_t)any_number(random),
    };
    if (event.kind == EVENT_THINNED)
        event.cause %= THINNED_CAUSE_COUNT;
    g_array_append_val(fixture->sent->events, event);
    if (below(random, 4))
        return;
    struct source_text source = {
        g_bytes_new("a\n\0b\n", below(random, 6)),
        any_id(dictionary, random, ENTRY_MODULE),
        any_string(dictionary, random),
        any_number(random),
        below(random, 2),
    };
    g_array_append_val(fixture->sent->sources, source);
}

void fixture_add_random(struct fixture *fixture, GRand *random, int count)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    int64_t unit_ns = below(random, 2) ? 1 : 1000;
    for (int i = 0; i < count; i++) {
        add_random_code(dictionary, random);
        add_random_task(dictionary, random);
        add_random_event(fixture, random);
        struct sample sample = {
            any_moment(random) / unit_ns * unit_ns,
            any_duration(random) / unit_ns * unit_ns,
            1 + below(random, dictionary_count(dictionary, ENTRY_THREAD)),
            any_id(dictionary, random, ENTRY_STACK),
            below(random, 8),
            any_number(random),
            0,
            0,
        };
        g_array_append_val(fixture->sent->samples, sample);
    }
}

/* Returns the entry after an exec, which is at `time_ns`. */
static uint32_t add_random_exec(struct dictionary *dictionary, GRand *random, uint32_t process,
                                int64_t time_ns)
{
    struct process_entry entry = *dictionary_process(dictionary, process);
    entry.since_ns = entry.pool ? 0 : time_ns;
    entry.name = dictionary_add_string(dictionary, below(random, 2) ? "ls" : "sort");
    if (!below(random, 4)) {
        entry.label = any_string(dictionary, random);
        entry.container = any_string(dictionary, random);
        entry.host_name = any_string(dictionary, random);
        entry.pool = below(random, 4) ? POOL_NONE : POOL_OF_PROCESSES;
        if (entry.pool)
            entry.start_ns = entry.since_ns = 0;
        entry.nested[0].id += below(random, 2);
    }
    return dictionary_add_process(dictionary, &entry);
}

void fixture_add_random_lives(struct fixture *fixture, GRand *random, int count)
{
    struct dictionary *dictionary = fixture->sent_dictionary;
    GArray *events = fixture->sent->events;
    for (int i = 0; i < count; i++) {
        add_random_task(dictionary, random);
        uint32_t process = any_id(dictionary, random, ENTRY_PROCESS);
        int64_t time_ns = dictionary_process(dictionary, process)->start_ns;
        for (uint32_t left = below(random, below(random, 16) ? 6 : 3 * LIFE_MAX_STEPS); left--;) {
            uint32_t kind = EVENT_START + below(random, EVENT_CONNECT);
            time_ns = chunk_table_time(time_ns, below(random, 3) * below(random, 100000));
            if (kind == EVENT_EXEC)
                process = add_random_exec(dictionary, random, process, time_ns);
            struct event event = {
                .time_ns = below(random, 16) ? time_ns : any_moment(random),
                .value = below(random, 16) ? below(random, 2) : any_number(random),
                .kind = kind,
                .process = process,
                .name = kind == EVENT_LOAD ? any_string(dictionary, random) : 0,
            };
            g_array_insert_val(events, events->len - below(random, MIN(events->len, 4) + 1), event);
        }
    }
}

void fixture_make_compact(struct fixture *fixture)
{
    chunk_writer_free(fixture->writer);
    fixture->writer = chunk_writer_new_compact(0);
    fixture->is_compact = true;
}

void fixture_write(struct fixture *fixture)
{
    g_byte_array_set_size(fixture->bytes, 0);
    chunk_writer_write(fixture->writer, fixture->sent_dictionary, fixture->sent, fixture->bytes);
}

bool fixture_read(struct fixture *fixture, GError **error)
{
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    framing_feed(framing, fixture->bytes->data, fixture->bytes->len);
    batch_clear(fixture->received);
    for (const Profd__Record *record; (record = framing_next(framing, error));)
        if (record->kind_case == PROFD__RECORD__KIND_CHUNK &&
            !chunk_reader_read(fixture->reader, record->chunk, fixture->received, error))
            return false;
    return !*error;
}

static char *describe(const struct dictionary *dictionary, const struct batch *batch,
                      bool is_compact);

void fixture_round_trip(struct fixture *fixture)
{
    g_autoptr(GError) error = NULL;
    fixture_write(fixture);
    fixture_read(fixture, &error);
    g_assert_no_error(error);
    g_autofree char *sent = describe(fixture->sent_dictionary, fixture->sent, fixture->is_compact);
    g_autofree char *received =
        describe(fixture->dictionary, fixture->received, fixture->is_compact);
    g_assert_cmpstr(received, ==, sent);
    batch_clear(fixture->sent);
}

static void describe_module(GString *out, const struct dictionary *dictionary, uint32_t id)
{
    const struct module_entry *module = dictionary_module(dictionary, id);
    g_string_append_printf(out, " module(%" PRIu64 " %" PRId64 " %u %s %s %u)", module->file_id,
                           module->modified_ns, module->kind,
                           dictionary_string(dictionary, module->path),
                           dictionary_string(dictionary, module->build_id), module->owner_uid);
    g_string_append(out, dictionary_string(dictionary, module->segments));
    if (module->language || module->unread_reason)
        g_string_append_printf(out, " %u %s", module->language,
                               dictionary_string(dictionary, module->unread_reason));
}

static void describe_location(GString *out, const struct dictionary *dictionary, uint32_t id)
{
    describe_module(out, dictionary, dictionary_location(dictionary, id)->module);
    g_string_append_printf(out, "+%" PRIu64, dictionary_location(dictionary, id)->offset);
    size_t count;
    const struct source_frame *frames = dictionary_frames(dictionary, id, &count);
    for (size_t i = 0; i < count; i++) {
        const struct function_entry *function = dictionary_function(dictionary, frames[i].function);
        describe_module(out, dictionary, function->module);
        g_string_append_printf(out, " function(%" PRIu64 " %s %s:%u %u %u) at %s:%u",
                               function->address, dictionary_string(dictionary, function->name),
                               dictionary_string(dictionary, function->file), function->line,
                               function->size, function->debug_info,
                               dictionary_string(dictionary, frames[i].file), frames[i].line);
        g_string_append(out, dictionary_string(dictionary, function->signature));
        g_string_append(out, function->is_public ? " public" : "");
        if (function->line_count)
            g_string_append_printf(out, " %u lines", function->line_count);
    }
}

static int64_t describe_time(int64_t time_ns, bool is_rounded)
{
    return is_rounded ? life_time_in_units(time_ns) : time_ns;
}

static void describe_process(GString *out, const struct dictionary *dictionary, uint32_t id,
                             bool is_compact)
{
    for (; id; id = dictionary_process(dictionary, id)->parent) {
        const struct process_entry *process = dictionary_process(dictionary, id);
        g_string_append_printf(out, " process(%" PRId64 " %" PRId64 " %u %s %s %u %u)",
                               describe_time(process->start_ns, is_compact),
                               describe_time(process->since_ns, is_compact), process->pid,
                               dictionary_string(dictionary, process->name),
                               dictionary_string(dictionary, process->cgroup), process->uid,
                               process->dumpable);
        for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
            g_string_append_printf(out, " %u:%u", process->nested[level].pid_namespace,
                                   process->nested[level].id);
        if (process->label || process->container || process->host_name || process->pool)
            g_string_append_printf(
                out, " (%s %s %s %u)", dictionary_string(dictionary, process->label),
                dictionary_string(dictionary, process->container),
                dictionary_string(dictionary, process->host_name), process->pool);
    }
}

static void describe_thread(GString *out, const struct dictionary *dictionary, uint32_t id,
                            bool is_compact)
{
    const struct thread_entry *thread = dictionary_thread(dictionary, id);
    g_string_append_printf(out, " thread(%u %s)", thread->tid,
                           dictionary_string(dictionary, thread->name));
    for (int level = 0; level < NESTED_NAMESPACES_MAX; level++)
        g_string_append_printf(out, " %u", thread->nested_tids[level]);
    describe_process(out, dictionary, thread->process, is_compact);
}

static char *describe_event(const struct dictionary *dictionary, const struct event *event,
                            bool is_compact)
{
    GString *out = g_string_new(NULL);
    int64_t time_ns = describe_time(event->time_ns, is_compact && life_can_hold(dictionary, event));
    g_string_append_printf(out, "\nevent %" PRId64 " %" PRId64 " %" PRIu64 " %u %u %s", time_ns,
                           event->duration_ns, event->value, event->kind, event->cause,
                           dictionary_string(dictionary, event->name));
    if (event->stolen_us)
        g_string_append_printf(out, " stolen %u", event->stolen_us);
    describe_process(out, dictionary, event->process, is_compact);
    describe_thread(out, dictionary, event->thread, is_compact);
    return g_string_free(out, FALSE);
}

static int compare_lines(const void *left, const void *right)
{
    return g_strcmp0(*(char *const *)left, *(char *const *)right);
}

/* With `is_compact`, leaves out what the compact form does not keep. */
static char *describe(const struct dictionary *dictionary, const struct batch *batch,
                      bool is_compact)
{
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        g_string_append_printf(out, "\nsample %" PRId64 " %" PRId64 " %u", sample->time_ns,
                               sample->weight_ns, sample->flags);
        if (sample->stolen_us)
            g_string_append_printf(out, " stolen %u", sample->stolen_us);
        describe_thread(out, dictionary, sample->thread, is_compact);
        for (uint32_t id = sample->stack; id; id = dictionary_stack(dictionary, id)->parent)
            describe_location(out, dictionary, dictionary_stack(dictionary, id)->location);
    }
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < batch->events->len; i++)
        g_ptr_array_add(
            events,
            describe_event(dictionary, &g_array_index(batch->events, struct event, i), is_compact));
    if (is_compact)
        g_ptr_array_sort(events, compare_lines);
    for (guint i = 0; i < events->len; i++)
        g_string_append(out, events->pdata[i]);
    for (guint i = 0; i < batch->sources->len; i++) {
        const struct source_text *source = &g_array_index(batch->sources, struct source_text, i);
        g_string_append_printf(out, "\nsource %s:%u %d %u",
                               dictionary_string(dictionary, source->file), source->first_line,
                               source->newer_than_module, g_bytes_hash(source->text));
        describe_module(out, dictionary, source->module);
    }
    return g_string_free(out, FALSE);
}

char *describe_batch(const struct dictionary *dictionary, const struct batch *batch)
{
    return describe(dictionary, batch, false);
}

static void *allocate(void *, size_t size)
{
    return g_malloc(size);
}

static void release(void *, void *pointer)
{
    g_free(pointer);
}

static GByteArray *pack_and_free(ProtobufCMessage *message, ProtobufCAllocator *allocator)
{
    g_assert_nonnull(message);
    GByteArray *packed = g_byte_array_new();
    framing_append(packed, message);
    protobuf_c_message_free_unpacked(message, allocator);
    return packed;
}

size_t check_quick_unpack(const uint8_t *records, size_t size)
{
    const ProtobufCMessageDescriptor *type = &profd__record__descriptor;
    ProtobufCAllocator allocator = {.alloc = allocate, .free = release};
    struct byte_cursor cursor = {.bytes = records, .size = size};
    for (size_t declined = 0;;) {
        uint64_t length = byte_cursor_varint(&cursor);
        const uint8_t *bytes = byte_cursor_bytes(&cursor, length);
        if (cursor.failed)
            return declined;
        ProtobufCMessage *message = quick_unpack(type, &allocator, length, bytes);
        declined += !message;
        if (!message)
            continue;
        g_autoptr(GByteArray) quick = pack_and_free(message, &allocator);
        g_autoptr(GByteArray) expected =
            pack_and_free(protobuf_c_message_unpack(type, NULL, length, bytes), NULL);
        g_assert_cmpmem(quick->data, quick->len, expected->data, expected->len);
    }
}

void fixture_assert_sample(const struct fixture *fixture, guint index, const char *expected)
{
    const struct dictionary *dictionary = fixture->dictionary;
    g_assert_cmpuint(index, <, fixture->received->samples->len);
    const struct sample *sample = &g_array_index(fixture->received->samples, struct sample, index);
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t id = sample->stack; id; id = dictionary_stack(dictionary, id)->parent) {
        size_t count;
        const struct source_frame *frames =
            dictionary_frames(dictionary, dictionary_stack(dictionary, id)->location, &count);
        uint32_t name = count ? dictionary_function(dictionary, frames->function)->name : 0;
        g_string_prepend(text, dictionary_string(dictionary, name));
        g_string_prepend_c(text, ';');
    }
    const struct thread_entry *thread = dictionary_thread(dictionary, sample->thread);
    uint32_t process_name = dictionary_process(dictionary, thread->process)->name;
    g_autofree char *actual =
        g_strdup_printf("%s/%s%s", dictionary_string(dictionary, process_name),
                        dictionary_string(dictionary, thread->name), text->str);
    g_assert_cmpstr(actual, ==, expected);
}
