#include "client/tui/stall-rows.h"

#include "client/analysis/moment.h"
#include "client/tui/rows.h"
#include "client/tui/timeline-bar.h"
#include "client/tui/tree-rows.h"

/* Until its row is opened, the stalled thread shows a frame for so many lines of the screen. */
#define LINES_PER_FRAME 8

struct builder {
    struct explorer *explorer;
    const struct view *view; /* of the stall's time, and with every thread */
    GHashTable *functions;   /* from a function's key to its id in the explorer's view */
};

/* The user's filters may well leave out the thread that holds the lock, so only those apply that
 * shape stacks, and the command line's choice of processes. */
static struct filters *filters_of_moment(const struct explorer *explorer)
{
    struct filters *filters = choices_apply(&explorer->choices, explorer->data.given, false, NULL);
    if (!filters)
        return NULL;
    for (guint i = filters->patterns->len; i > 0; i--) {
        const struct pattern *pattern = filters->patterns->pdata[i - 1];
        if (pattern->effect == PATTERN_FOCUS || pattern->effect == PATTERN_HIDE)
            g_ptr_array_remove_index(filters->patterns, i - 1);
    }
    for (enum grouping by = 0; by < GROUPING_COUNT; by++)
        g_clear_pointer(&filters->only_groups[by], g_free);
    filters->no_idle = false;
    filters->reasons = 0;
    return filters;
}

static GHashTable *index_functions(const struct view *view)
{
    GHashTable *functions = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autofree int64_t *weights = view_function_weights(view);
    for (uint32_t id = 1; id <= view_function_count(view); id++) {
        uint64_t key = explorer_key(0, view_function(view, id));
        if (weights[id])
            g_hash_table_insert(functions, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(id));
    }
    return functions;
}

/* The row has no `function` if the user's filters leave that function out. */
static struct row row_of(const struct builder *builder, uint32_t function, uint64_t parent_key)
{
    const struct function *named = view_function(builder->view, function);
    uint64_t key = explorer_key(0, named);
    return (struct row){
        .key = explorer_key(parent_key, named),
        .text = function_shown_name(named),
        .ink = ink_of_function(named),
        .function = GPOINTER_TO_UINT(g_hash_table_lookup(builder->functions, &key)),
    };
}

static char *describe_call(const struct view *view, const struct frame *frame)
{
    if (!frame->source.file || !frame->source.line)
        return g_strdup(function_shown_module(view_function(view, frame->function)));
    g_autofree char *file =
        g_path_get_basename(dictionary_string(view->profile->dictionary, frame->source.file));
    return g_strdup_printf("%s:%u", file, frame->source.line);
}

/* Adds the frames from `innermost` outwards, at most `count`, and never the root. */
static void add_frames(const struct builder *builder, const struct activity *activity, uint64_t key,
                       guint innermost, guint count)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    view_stack_frames(builder->view, view_stack(builder->view, activity->stack), frames);
    const char *line = canvas_glyph(builder->explorer->canvas, "│ ", "| ");
    for (guint i = MIN(innermost, frames->len - 1); i > 0 && count > 0; i--, count--) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        struct row row = row_of(builder, frame->function, key + i);
        row.prefix = g_strdup_printf("%s%*s", line, BADGE_WIDTH, "");
        row.right_text = describe_call(builder->view, frame);
        row.detail = g_strdup("");
        row.ink = i == activity->depth ? INK_STRONG : row.ink;
        rows_add(builder->explorer, row);
    }
}

static char *describe_threads(const struct view *view, const struct activity *activity)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    const struct thread_entry *thread = dictionary_thread(dictionary, activity->thread);
    const struct process_entry *process = dictionary_process(dictionary, thread->process);
    const char *label = dictionary_string(dictionary, process->label ?: process->name);
    if (process->pool)
        return g_strdup_printf("%s [pooled]", label);
    if (activity->thread_count > 1)
        return g_strdup_printf("%s, %s threads", label, format_count(activity->thread_count).text);
    if (thread->name == process->name || !thread->name)
        return g_strdup_printf("%s %u", label, thread->tid);
    return g_strdup_printf("%s %u %s", label, thread->tid,
                           dictionary_string(dictionary, thread->name));
}

/* An open row lists the whole stack. A closed one lists `brief_count` frames, from the call that
 * its function made. */
static void add_activity(const struct builder *builder, const struct activity *activity,
                         guint brief_count)
{
    struct explorer *explorer = builder->explorer;
    uint32_t tid = dictionary_thread(builder->view->profile->dictionary, activity->thread)->tid;
    uint64_t kind = activity->is_wait ? activity->reason : WAIT_REASON_COUNT;
    struct row row = row_of(builder, activity->function, kind << 32 | tid);
    row.has_children = true;
    row.is_open = tree_rows_was_opened(explorer, row.key);
    row.prefix = g_strdup(row.is_open ? canvas_glyph(explorer->canvas, "▾ ", "- ")
                                      : canvas_glyph(explorer->canvas, "▸ ", "+ "));
    bool is_thinned = !activity->is_wait && builder->view->summary.thinning.dropped;
    row.badge = g_strconcat(is_thinned || activity->summed_ns > activity->time_ns / 2 ? "~" : "",
                            activity->is_wait ? wait_reason_name(activity->reason) : "ran", NULL);
    row.badge_ink = !activity->is_wait  ? INK_WARM
                    : activity->is_idle ? INK_FAINT
                                        : ink_of_reason(activity->reason);
    row.right_text = describe_threads(builder->view, activity);
    row.detail = g_strdup_printf("%s ms in all", format_milliseconds(activity->time_ns).text);
    row.total_ns = activity->time_ns / activity->thread_count;
    /* One thinned sample can stand for more than the whole stall. */
    if (is_thinned)
        row.total_ns = MIN(row.total_ns, explorer->whole_ns);
    rows_add(explorer, row);
    if (row.is_open)
        add_frames(builder, activity, row.key, activity->is_wait ? G_MAXUINT : activity->depth,
                   G_MAXUINT);
    else
        add_frames(builder, activity, row.key, activity->depth + 1, brief_count);
}

static void add_title(struct explorer *explorer)
{
    const struct stall_choice *stall = &explorer->stall;
    const struct span_waits *waits = explorer->span_waits;
    int index = waits ? span_waits_find(waits, stall->tid, stall->range) : -1;
    struct time_axis axis = timeline_bar_axis(explorer);
    g_autofree char *rank = index < 0 ? g_strdup("Wait") : g_strdup_printf("Stall %d", index + 1);
    g_autofree char *title = g_strdup_printf(
        "%s: %s%s, %s %s%s", rank, stall->began_earlier || stall->is_ongoing ? "at least " : "",
        format_duration(range_length_ns(stall->range)).text,
        stall->began_earlier ? "from before" : "from",
        time_axis_label(&axis, stall->range.since_ns).text,
        stall->is_ongoing ? ", and not over by the end" : "");
    rows_add_heading(explorer, title);
}

static const char *heading_of(const struct activity *activity)
{
    return activity->is_idle        ? "Idle meanwhile, in its process"
           : activity->is_neighbour ? "Meanwhile, in its process"
                                    : "Meanwhile, in other processes";
}

static void add_others(const struct builder *builder, const GArray *others)
{
    const struct activity *all = (const struct activity *)others->data;
    for (guint i = 0; i < others->len; i++) {
        const char *heading = heading_of(&all[i]);
        if (!i || strcmp(heading, heading_of(&all[i - 1])) != 0)
            rows_add(builder->explorer,
                     (struct row){.kind = ROW_HEADING, .text = g_strdup(heading)});
        add_activity(builder, &all[i], 0);
    }
    if (!others->len)
        rows_add_note(builder->explorer, INK_FAINT,
                      "No other thread here ran or stalled for long.");
}

/* A stall may be in a pool on the timeline, and have its thread in the panes' finer profile. */
static struct moment *find_moment(const struct explorer *explorer, const struct view *view)
{
    if (explorer->stall.tid)
        return moment_new(view, explorer->stall.tid);
    scoped(wait_frames) frames = wait_frames_new(view);
    g_autoptr(GArray) stalls = stalls_list(view, frames);
    const struct stall *longest = NULL;
    for (guint i = 0; i < stalls->len; i++) {
        const struct stall *stall = &g_array_index(stalls, struct stall, i);
        if (explorer_stall_kind(view, stall) == explorer->stall.kind &&
            (!longest || stall->length_ns > longest->length_ns))
            longest = stall;
    }
    return longest ? moment_new_of_stall(view, longest) : NULL;
}

int stall_rows_make(struct explorer *explorer)
{
    add_title(explorer);
    if (explorer->data.is_loading) {
        rows_add_note(explorer, INK_PLAIN, "Reading history...");
        return 0;
    }
    scoped(filters) filters = filters_of_moment(explorer);
    scoped(view) view =
        filters ? view_new(explorer->data.samples, filters, explorer->view->range, NULL) : NULL;
    scoped(moment) moment = view ? find_moment(explorer, view) : NULL;
    if (!moment || !moment->stall.thread_count) {
        rows_add_note(explorer, INK_PLAIN, "The data no longer has this wait.");
        return 0;
    }
    g_autoptr(GHashTable) functions = index_functions(explorer->view);
    struct builder builder = {explorer, view, functions};
    explorer->whole_ns = range_length_ns(view->range);
    add_activity(&builder, &moment->stall, explorer->canvas->height / LINES_PER_FRAME);
    add_others(&builder, moment->others);
    return 0;
}
