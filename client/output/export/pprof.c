/*
 * Concatenated protobuf messages parse as one message. So each sample, location and function is
 * packed as a separate Profile and compressed immediately, and the uncompressed profile is never in
 * memory.
 */
#include "client/output/export/pprof.h"

#include <zlib.h>

#include "client/model/code-segments.h"
#include "client/model/container-names.h"
#include "client/model/thread-groups.h"
#include "client/model/view-samples.h"
#include "client/model/view-threads.h"
#include "client/output/export/export.h"
#include "client/output/export/numbering.h"
#include "client/present/view-description.h"
#include "common/clock.h"
#include "proto/pprof.pb-c.h"

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8
#define GZIP_BLOCK_BYTES 16384
#define MAPPING_ALIGNMENT 4096

enum value {
    VALUE_COUNT,
    VALUE_CPU,
    VALUE_OFF_CPU,
    VALUE_WALL,
    VALUE_KIND_COUNT
};

/* This struct and the four below are rows of intern tables. A row is looked up by its leading
 * fields. */
struct total {
    uint32_t stack; /* the view's stack id */
    uint32_t thread;
    int64_t values[VALUE_KIND_COUNT];
};

/* One segment of code. It is mapped where the file's symbols say, as pprof's disassembler needs. If
 * the profile does not say where that is, the whole file is mapped at 0. */
struct mapping_row {
    uint64_t module;
    uint64_t offset;
    uint64_t start;
    uint64_t last_address;
    uint64_t samples; /* counts each sample once for each of its frames in this module */
    bool has_lines;
};

/* --collapse and --skip can remove some of the inlined frames at an address, and not the same ones
 * in every stack, so one address may have several rows. */
struct location_row {
    uint32_t location;
    uint32_t chain; /* the innermost frame's id in `chains` */
    uint32_t mapping;
};

struct chain_row {
    uint32_t holder; /* the id of the frame that this one is inlined into, or 0 */
    uint32_t function;
    uint32_t line;
};

/* pprof stores the source file on the function and not on the line, so a function gets one row for
 * each of its files. */
struct function_row {
    uint32_t function;
    uint32_t file;
};

struct encoder {
    const struct view *view;
    const struct dictionary *dictionary;
    bool has_waiting;
    struct intern_table totals;
    struct intern_table mappings;
    struct intern_table locations;
    struct intern_table chains;
    struct intern_table functions;
    struct string_numbering strings;
    GHashTable
        *shared_names; /* from find_shared_names(); NULL until a script's function needs it */
    uint32_t *container_names; /* by process; NULL until a process in a container needs it */
    z_stream gzip;
    GByteArray *pending;
    GByteArray *compressed;
};

static void compress_pending(struct encoder *encoder, int flush)
{
    encoder->gzip.next_in = encoder->pending->data;
    encoder->gzip.avail_in = encoder->pending->len;
    do {
        uint8_t block[GZIP_BLOCK_BYTES];
        encoder->gzip.next_out = block;
        encoder->gzip.avail_out = sizeof block;
        deflate(&encoder->gzip, flush);
        g_byte_array_append(encoder->compressed, block, sizeof block - encoder->gzip.avail_out);
    } while (!encoder->gzip.avail_out);
    g_byte_array_set_size(encoder->pending, 0);
}

static void write_part(struct encoder *encoder, const Pprof__Profile *part)
{
    guint start = encoder->pending->len;
    g_byte_array_set_size(encoder->pending, start + pprof__profile__get_packed_size(part));
    pprof__profile__pack(part, encoder->pending->data + start);
    if (encoder->pending->len >= GZIP_BLOCK_BYTES)
        compress_pending(encoder, Z_NO_FLUSH);
}

/* Appends `message` to the Profile's repeated `field`. */
#define WRITE_ELEMENT(encoder, field, message)              \
    do {                                                    \
        Pprof__Profile part = PPROF__PROFILE__INIT;         \
        part.field = &(__typeof__(*part.field)){(message)}; \
        part.n_##field = 1;                                 \
        write_part((encoder), &part);                       \
    } while (0)

static uint32_t add_text(struct encoder *encoder, const char *text)
{
    return string_numbering_add(&encoder->strings, text);
}

static uint32_t add_string(struct encoder *encoder, uint32_t string)
{
    return add_text(encoder, dictionary_string(encoder->dictionary, string));
}

/* Returns the set of labels that more than one of the view's functions has. */
static GHashTable *find_shared_names(const struct view *view)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *shared = g_hash_table_new(g_str_hash, g_str_equal);
    for (uint32_t id = view_function_count(view); id > 0; id--) {
        char *label = (char *)function_label(view_function(view, id));
        if (!g_hash_table_add(seen, label))
            g_hash_table_add(shared, label);
    }
    return shared;
}

/* pprof tools merge functions that have the same name. function_label() is unique only within a
 * module, and every script has a "<module>", so such a name gets its file too. */
static uint32_t add_name(struct encoder *encoder, const struct function *function)
{
    const char *label = function_label(function);
    if (function->is_script && !encoder->shared_names)
        encoder->shared_names = find_shared_names(encoder->view);
    if (!function->is_script || !g_hash_table_contains(encoder->shared_names, label))
        return add_text(encoder, label);
    g_autofree char *placed = g_strdup_printf("%s (%s)", label, function->module);
    return add_text(encoder, placed);
}

static uint32_t add_function(struct encoder *encoder, const struct frame *frame)
{
    const struct function_entry *entry =
        dictionary_function(encoder->dictionary, frame->source.function);
    struct function_row row = {frame->function, frame->source.file};
    uint32_t known = encoder->functions.count;
    uint32_t id = numbering_add_row(&encoder->functions, &row, sizeof row);
    if (id <= known)
        return id;

    /* With no system name, pprof tools show the name unchanged and do not shorten it. */
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name_string = add_name(encoder, view_function(encoder->view, row.function));
    function.file_string = add_string(encoder, row.file);
    function.first_line = row.file == entry->file ? entry->line : 0;
    WRITE_ELEMENT(encoder, functions, &function);
    return id;
}

static uint32_t add_mapping(struct encoder *encoder, const struct frame *frame, uint64_t *address)
{
    const struct location_entry *place = dictionary_location(encoder->dictionary, frame->location);
    /* A script is not mapped, and its offsets are not addresses. */
    if (!place->module ||
        dictionary_module(encoder->dictionary, place->module)->kind == MODULE_SCRIPT)
        return 0;
    struct address_map map = address_map_stated(encoder->dictionary, place->module);
    const struct code_segment *segment = address_map_segment(&map, place->offset);
    struct mapping_row key = {.module = place->module};
    if (segment) {
        uint64_t padding = MIN(segment->address % MAPPING_ALIGNMENT, segment->offset);
        key.offset = segment->offset - padding;
        key.start = segment->address - padding;
    }
    *address = place->offset - key.offset + key.start;
    uint32_t id =
        numbering_add_row(&encoder->mappings, &key, offsetof(struct mapping_row, last_address));
    struct mapping_row *row = intern_table_entry(&encoder->mappings, id);
    row->last_address = MAX(row->last_address, *address);
    row->has_lines |= frame->source.line != 0;
    return id;
}

/* `frames` are the frames at one address, outermost first. */
static uint32_t add_location(struct encoder *encoder, const struct frame *frames, uint32_t depth)
{
    struct location_row key = {.location = frames->location};
    for (uint32_t i = 0; i < depth; i++) {
        struct chain_row chain = {key.chain, frames[i].function, frames[i].source.line};
        key.chain = numbering_add_row(&encoder->chains, &chain, sizeof chain);
    }
    uint32_t known = encoder->locations.count;
    uint32_t id =
        numbering_add_row(&encoder->locations, &key, offsetof(struct location_row, mapping));
    if (id <= known)
        return id;

    struct location_row *row = intern_table_entry(&encoder->locations, id);
    Pprof__Location location = PPROF__LOCATION__INIT;
    row->mapping = add_mapping(encoder, frames, &location.address);
    g_autofree Pprof__Line *lines = g_new(Pprof__Line, depth);
    g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, depth);
    for (uint32_t i = 0; i < depth; i++) {
        pprof__line__init(&lines[i]);
        lines[i].function_id = add_function(encoder, &frames[i]);
        lines[i].number = frames[i].source.line;
        pointers[depth - 1 - i] = &lines[i];
    }
    location.id = id;
    location.mapping_id = row->mapping;
    location.lines = pointers;
    location.n_lines = depth;
    WRITE_ELEMENT(encoder, locations, &location);
    return id;
}

/* Fills `ids` (uint64_t) with location ids, leaf first. It skips the outermost frame, which is the
 * process and becomes a label. */
static void add_stack(struct encoder *encoder, const struct total *total, GArray *ids)
{
    g_autoptr(GArray) array = g_array_new(FALSE, FALSE, sizeof(struct frame));
    view_stack_frames(encoder->view, view_stack(encoder->view, total->stack), array);
    const struct frame *frames = (const struct frame *)array->data;
    for (uint32_t end = array->len; end > 1;) {
        uint32_t start = end - 1;
        while (frames[start].follows_holder)
            start--;
        uint64_t id = add_location(encoder, &frames[start], end - start);
        g_array_append_val(ids, id);
        const struct location_row *location = intern_table_entry(&encoder->locations, id);
        if (location->mapping) {
            struct mapping_row *mapping = intern_table_entry(&encoder->mappings, location->mapping);
            mapping->samples += total->values[VALUE_COUNT];
        }
        end = start;
    }
}

static Pprof__Label label_of(struct encoder *encoder, const char *key, uint32_t text,
                             uint32_t number)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key_string = add_text(encoder, key);
    label.text_string = text;
    label.number = number;
    return label;
}

static size_t value_count(const struct encoder *encoder)
{
    return encoder->has_waiting ? VALUE_KIND_COUNT : VALUE_OFF_CPU;
}

static uint32_t add_container(struct encoder *encoder, uint32_t process)
{
    if (!dictionary_process(encoder->dictionary, process)->container)
        return 0;
    if (!encoder->container_names)
        encoder->container_names = container_names_new(encoder->view->profile->dictionary);
    return add_string(encoder, encoder->container_names[process]);
}

static void write_sample(struct encoder *encoder, struct total *total)
{
    const struct thread_entry *thread = dictionary_thread(encoder->dictionary, total->thread);
    const struct process_entry *process = dictionary_process(encoder->dictionary, thread->process);
    g_autofree char *unit = cgroup_unit(dictionary_string(encoder->dictionary, process->cgroup));
    uint32_t flags = view_stack(encoder->view, total->stack)->flags;
    const char *reason = flags & SAMPLE_OFF_CPU ? wait_reason_name(wait_reason_of(flags)) : "";
    Pprof__Label labels[10];
    labels[0] = label_of(encoder, "process", add_string(encoder, process->name), 0);
    labels[1] = label_of(encoder, "thread", add_string(encoder, thread->name), 0);
    labels[2] = label_of(encoder, "unit", add_text(encoder, unit), 0);
    labels[3] = label_of(encoder, "pid", 0, process->pid);
    labels[4] = label_of(encoder, "tid", 0, thread->tid);
    labels[5] = label_of(encoder, "label", add_string(encoder, process->label), 0);
    labels[6] = label_of(encoder, "container", add_container(encoder, thread->process), 0);
    labels[7] = label_of(encoder, "reason", add_text(encoder, reason), 0);
    labels[8] = label_of(encoder, "idle", add_text(encoder, flags & SAMPLE_IDLE ? "true" : ""), 0);
    labels[9] = label_of(encoder, "pooled", add_text(encoder, process->pool ? "true" : ""), 0);

    Pprof__Label *known[G_N_ELEMENTS(labels)];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.labels = known;
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i].text_string || labels[i].number)
            known[sample.n_labels++] = &labels[i];

    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    add_stack(encoder, total, ids);
    sample.location_ids = (uint64_t *)ids->data;
    sample.n_location_ids = ids->len;
    sample.values = total->values;
    sample.n_values = value_count(encoder);
    WRITE_ELEMENT(encoder, samples, &sample);
}

/* Returns the mapping with the most samples that is a file and not a shared library, or 0. */
static uint32_t main_mapping(const struct encoder *encoder)
{
    uint32_t best = 0;
    uint64_t most_samples = 0;
    for (uint32_t id = encoder->mappings.count; id > 0; id--) {
        const struct mapping_row *row = intern_table_entry(&encoder->mappings, id);
        const struct module_entry *module = dictionary_module(encoder->dictionary, row->module);
        const char *path = dictionary_string(encoder->dictionary, module->path);
        bool is_library = g_str_has_suffix(path, ".so") || strstr(path, ".so.");
        if (module->kind == MODULE_FILE && !is_library && row->samples > most_samples) {
            best = id;
            most_samples = row->samples;
        }
    }
    return best;
}

static void write_mapping(struct encoder *encoder, uint32_t id)
{
    const struct mapping_row *row = intern_table_entry(&encoder->mappings, id);
    const struct module_entry *module = dictionary_module(encoder->dictionary, row->module);
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = id;
    mapping.start = row->start;
    mapping.file_offset = row->offset;
    mapping.limit = MIN(row->last_address, UINT64_MAX - 1) + 1;
    mapping.path_string = add_string(encoder, module->path);
    mapping.build_id_string = add_string(encoder, module->build_id);
    mapping.has_functions = true;
    mapping.has_files = mapping.has_lines = mapping.has_inlines = row->has_lines;
    WRITE_ELEMENT(encoder, mappings, &mapping);
}

static void write_mappings(struct encoder *encoder)
{
    uint32_t first = main_mapping(encoder);
    if (first)
        write_mapping(encoder, first);
    for (uint32_t id = 1; id <= encoder->mappings.count; id++)
        if (id != first)
            write_mapping(encoder, id);
}

static void write_header(struct encoder *encoder)
{
    /* Pyroscope refuses a sample type that has a hyphen. */
    static const char *const names[VALUE_KIND_COUNT] = {"samples", "cpu", "off_cpu", "wall"};
    Pprof__Quantity types[VALUE_KIND_COUNT];
    Pprof__Quantity *pointers[VALUE_KIND_COUNT];
    for (size_t i = 0; i < VALUE_KIND_COUNT; i++) {
        pointers[i] = &types[i];
        pprof__quantity__init(&types[i]);
        types[i].name_string = add_text(encoder, names[i]);
        types[i].unit_string = add_text(encoder, i == VALUE_COUNT ? "count" : "nanoseconds");
    }
    g_auto(GStrv) caveats = view_description_notes(encoder->view);
    g_autofree int64_t *comments = g_new(int64_t, g_strv_length(caveats));

    const struct view *view = encoder->view;
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.sample_types = pointers;
    header.n_sample_types = value_count(encoder);
    header.default_sample_type_string = types[VALUE_CPU].name_string;
    header.period_type = &types[VALUE_CPU];
    header.period = view->profile->frequency_hz ? NS_PER_S / view->profile->frequency_hz : 0;
    header.start_ns = view->range.since_ns;
    header.duration_ns = MAX(view->range.until_ns - view->range.since_ns, 0);
    header.comment_strings = comments;
    for (char **caveat = caveats; *caveat; caveat++)
        comments[header.n_comment_strings++] = add_text(encoder, *caveat);
    write_part(encoder, &header);
}

static void add_to_total(struct encoder *encoder, struct total *total, uint64_t samples,
                         int64_t weight_ns)
{
    bool is_wait = view_stack(encoder->view, total->stack)->flags & SAMPLE_OFF_CPU;
    total->values[VALUE_COUNT] += (int64_t)samples;
    total->values[is_wait ? VALUE_OFF_CPU : VALUE_CPU] += weight_ns;
    total->values[VALUE_WALL] += weight_ns;
}

static void count_sample(struct encoder *encoder, guint index)
{
    struct sample_cursor at = view_sample_at(encoder->view, index);
    struct total key = {.stack = at.stack, .thread = at.sample.thread};
    uint32_t id = numbering_add_row(&encoder->totals, &key, offsetof(struct total, values));
    uint32_t samples = at.sample.flags & SAMPLE_OFF_CPU ? 1 : sample_represents(&at.sample);
    add_to_total(encoder, intern_table_entry(&encoder->totals, id), samples, at.sample.weight_ns);
}

/* The totals by thread are quicker to read, but do not say what thinned samples stand for. */
static void count_view(struct encoder *encoder)
{
    if (encoder->view->summary.thinning.dropped) {
        for (struct sample_cursor at = {0}; view_next_sample(encoder->view, &at);)
            count_sample(encoder, at.index);
        return;
    }
    g_autoptr(GArray) parts = view_thread_stacks(encoder->view);
    for (guint i = 0; i < parts->len; i++) {
        const struct thread_stack *part = &g_array_index(parts, struct thread_stack, i);
        struct total total = {.stack = part->stack, .thread = part->thread};
        add_to_total(encoder, &total, part->samples, part->weight_ns);
        intern_table_append(&encoder->totals, &total);
    }
}

static void encoder_init(struct encoder *encoder, const struct view *view)
{
    *encoder = (struct encoder){
        .view = view,
        .dictionary = view->profile->dictionary,
        .has_waiting = view->profile->wall || view->summary.off_cpu_ns,
        .pending = g_byte_array_new(),
        .compressed = g_byte_array_new(),
    };
    intern_table_init(&encoder->totals, sizeof(struct total));
    intern_table_init(&encoder->mappings, sizeof(struct mapping_row));
    intern_table_init(&encoder->locations, sizeof(struct location_row));
    intern_table_init(&encoder->chains, sizeof(struct chain_row));
    intern_table_init(&encoder->functions, sizeof(struct function_row));
    string_numbering_init(&encoder->strings);
    if (deflateInit2(&encoder->gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
                     GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
}

/* Encodes the samples that were added to `encoder->totals`, and clears the encoder. */
static GBytes *encoder_finish(struct encoder *encoder)
{
    write_header(encoder);
    for (uint32_t id = 1; id <= encoder->totals.count; id++)
        write_sample(encoder, intern_table_entry(&encoder->totals, id));
    write_mappings(encoder);
    for (guint i = 0; i < encoder->strings.texts->len; i++)
        WRITE_ELEMENT(encoder, strings, encoder->strings.texts->pdata[i]);
    compress_pending(encoder, Z_FINISH);

    deflateEnd(&encoder->gzip);
    intern_table_clear(&encoder->totals);
    intern_table_clear(&encoder->mappings);
    intern_table_clear(&encoder->locations);
    intern_table_clear(&encoder->chains);
    intern_table_clear(&encoder->functions);
    string_numbering_clear(&encoder->strings);
    g_clear_pointer(&encoder->shared_names, g_hash_table_unref);
    g_free(encoder->container_names);
    g_byte_array_unref(encoder->pending);
    return g_byte_array_free_to_bytes(encoder->compressed);
}

GBytes *pprof_encode(const struct view *view)
{
    struct encoder encoder;
    encoder_init(&encoder, view);
    count_view(&encoder);
    return encoder_finish(&encoder);
}

GBytes *pprof_encode_samples(const struct view *view, const GArray *samples)
{
    struct encoder encoder;
    encoder_init(&encoder, view);
    for (guint i = 0; i < samples->len; i++)
        count_sample(&encoder, g_array_index(samples, guint, i));
    return encoder_finish(&encoder);
}

void export_pprof(FILE *file, const struct view *view)
{
    g_autoptr(GBytes) bytes = pprof_encode(view);
    fwrite(g_bytes_get_data(bytes, NULL), 1, g_bytes_get_size(bytes), file);
}
