#include "client/analysis/lines.h"

/* The time summed for one source line of a function, or for one location in a function. */
struct heat_sum {
    uint32_t function;
    uint32_t location; /* 0 in the sum for a line, whose key is `module`, `file` and `line` */
    uint32_t module;
    uint32_t file;
    uint32_t line;

    uint32_t last_stack; /* the last stack counted, so that recursion counts once */
    struct heat heat;
    struct frame frame;
};

#define SUM_KEY_BYTES offsetof(struct heat_sum, last_stack)

struct collector {
    const struct dictionary *dictionary;
    struct intern_table sums;
    struct function_heat **wanted; /* by function */
    uint32_t *last_stacks;         /* by function */
};

static uint32_t intern_sum(struct collector *collector, const struct heat_sum *key)
{
    uint32_t hash = intern_table_hash(&collector->sums, key, SUM_KEY_BYTES);
    return intern_table_find(&collector->sums, key, SUM_KEY_BYTES, hash, intern_table_starts_with)
               ?: intern_table_insert(&collector->sums, key, hash);
}

static struct heat_sum *sum_at(const struct collector *collector, uint32_t id)
{
    return intern_table_entry(&collector->sums, id);
}

static void add_time(struct heat *heat, uint32_t *last_stack, uint32_t stack,
                     const struct view_stack *time, bool is_leaf)
{
    int64_t new_ns = *last_stack != stack ? time->weight_ns : 0;
    heat->self_ns += is_leaf ? time->weight_ns : 0;
    heat->total_ns += new_ns;
    heat->off_cpu_ns += time->flags & SAMPLE_OFF_CPU ? new_ns : 0;
    *last_stack = stack;
}

static void count_frame(struct collector *collector, const struct frame *frame, uint32_t stack,
                        const struct view_stack *time, bool is_leaf)
{
    add_time(&collector->wanted[frame->function]->heat, &collector->last_stacks[frame->function],
             stack, time, is_leaf);
    if (!frame->location)
        return;

    struct heat_sum key = {
        .function = frame->function, .location = frame->location, .frame = *frame};
    struct heat_sum *location = sum_at(collector, intern_sum(collector, &key));
    add_time(&location->heat, &location->last_stack, stack, time, is_leaf);

    key.location = 0;
    key.module = frame->module;
    key.file = frame->source.line ? frame->source.file : 0;
    key.line = key.file ? frame->source.line : 0;
    struct heat_sum *line = sum_at(collector, intern_sum(collector, &key));
    add_time(&line->heat, &line->last_stack, stack, time, is_leaf);
}

static struct file_heat *file_of(const struct collector *collector, uint32_t function,
                                 uint32_t module, uint32_t file)
{
    GArray *files = collector->wanted[function]->files;
    for (guint i = 0; i < files->len; i++) {
        struct file_heat *known = &g_array_index(files, struct file_heat, i);
        if (known->module == module && known->file == file)
            return known;
    }
    const struct module_entry *entry = dictionary_module(collector->dictionary, module);
    struct file_heat added = {
        .module = module,
        .file = file,
        .is_script = entry->kind == MODULE_SCRIPT,
        .is_java = entry->kind == MODULE_SCRIPT && entry->language == LANGUAGE_JAVA,
        .definitions = g_array_new(FALSE, FALSE, sizeof(struct definition)),
        .lines = g_array_new(FALSE, FALSE, sizeof(struct line_heat)),
    };
    g_array_append_val(files, added);
    return &g_array_index(files, struct file_heat, files->len - 1);
}

static void add_location(const struct collector *collector, const struct heat_sum *heat_sum)
{
    struct function_heat *function = collector->wanted[heat_sum->function];
    const struct frame *frame = &heat_sum->frame;
    struct location_heat location = {heat_sum->location, frame->source, frame->inlined,
                                     heat_sum->heat};
    g_array_append_val(function->locations, location);

    const struct function_entry *entry =
        dictionary_function(collector->dictionary, frame->source.function);
    if (!entry->file || !entry->line)
        return;
    GArray *definitions =
        file_of(collector, heat_sum->function, frame->module, entry->file)->definitions;
    for (guint i = 0; i < definitions->len; i++) {
        struct definition *known = &g_array_index(definitions, struct definition, i);
        if (known->line != entry->line)
            continue;
        /* A script was edited between runs. Only these lines were the function's in every run. */
        known->line_count = MIN(known->line_count, entry->line_count);
        return;
    }
    g_array_append_vals(definitions, &(struct definition){entry->line, entry->line_count}, 1);
}

static int compare_lines(const void *left, const void *right)
{
    uint32_t a = ((const struct line_heat *)left)->line;
    uint32_t b = ((const struct line_heat *)right)->line;
    return (a > b) - (a < b);
}

static void distribute_sums(const struct collector *collector)
{
    for (uint32_t id = 1; id <= collector->sums.count; id++)
        if (sum_at(collector, id)->location)
            add_location(collector, sum_at(collector, id));
    for (uint32_t id = 1; id <= collector->sums.count; id++) {
        const struct heat_sum *heat_sum = sum_at(collector, id);
        struct line_heat line = {heat_sum->line, heat_sum->heat};
        if (!heat_sum->location)
            g_array_append_val(
                file_of(collector, heat_sum->function, heat_sum->module, heat_sum->file)->lines,
                line);
    }
}

static void file_heat_clear(void *element)
{
    struct file_heat *file = element;
    g_array_unref(file->definitions);
    g_array_unref(file->lines);
}

static struct function_heat *function_heat_new(uint32_t id)
{
    struct function_heat *function = g_new0(struct function_heat, 1);
    function->function = id;
    function->files = g_array_new(FALSE, FALSE, sizeof(struct file_heat));
    g_array_set_clear_func(function->files, file_heat_clear);
    function->locations = g_array_new(FALSE, FALSE, sizeof(struct location_heat));
    return function;
}

static void function_heat_free(void *element)
{
    struct function_heat *function = element;
    g_array_unref(function->files);
    g_array_unref(function->locations);
    g_free(function);
}

static void count_stacks(struct collector *collector, const struct view *view)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        const struct view_stack *stack = view_stack(view, id);
        view_stack_frames(view, stack, frames);
        for (guint i = 0; i < frames->len; i++) {
            const struct frame *frame = &g_array_index(frames, struct frame, i);
            if (collector->wanted[frame->function])
                count_frame(collector, frame, id, stack, i + 1 == frames->len);
        }
    }
}

GPtrArray *lines_measure(const struct view *view, const uint32_t *functions, size_t count)
{
    size_t slots = (size_t)view_function_count(view) + 1;
    g_autofree struct function_heat **wanted = g_new0(struct function_heat *, slots);
    g_autofree uint32_t *last_stacks = g_new0(uint32_t, slots);
    GPtrArray *results = g_ptr_array_new_with_free_func(function_heat_free);
    for (size_t i = 0; i < count; i++) {
        wanted[functions[i]] = function_heat_new(functions[i]);
        g_ptr_array_add(results, wanted[functions[i]]);
    }

    struct collector collector = {
        .dictionary = view->profile->dictionary, .wanted = wanted, .last_stacks = last_stacks};
    intern_table_init(&collector.sums, sizeof(struct heat_sum));
    count_stacks(&collector, view);
    distribute_sums(&collector);
    intern_table_clear(&collector.sums);

    for (size_t i = 0; i < count; i++) {
        GArray *files = wanted[functions[i]]->files;
        for (guint j = 0; j < files->len; j++)
            g_array_sort(g_array_index(files, struct file_heat, j).lines, compare_lines);
    }
    return results;
}

struct heat lines_heat_at(const struct file_heat *file, uint32_t line)
{
    guint at;
    if (!g_array_binary_search(file->lines, &(struct line_heat){.line = line}, compare_lines, &at))
        return (struct heat){0};
    return g_array_index(file->lines, struct line_heat, at).heat;
}
