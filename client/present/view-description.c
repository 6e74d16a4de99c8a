#include "client/present/view-description.h"

#include "client/model/runtimes.h"
#include "client/present/debug-info-reasons.h"
#include "client/present/escape.h"
#include "client/present/format.h"
#include "client/present/thinning-description.h"
#include "common/clock.h"

#define STOLEN_MIN_PERCENT 1
/* A runtime that profd cannot read is mentioned once it has this much of the view. */
#define UNREAD_MIN_PERCENT 10
#define UNREAD_MIN_SAMPLES 5
#define REASON_MAX_BYTES 200

G_GNUC_PRINTF(2, 3) static void add_phrase(GPtrArray *phrases, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_ptr_array_add(phrases, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static struct short_text format_samples(uint64_t count)
{
    return format_counted(count, "sample", "samples");
}

static void add_losses(GPtrArray *phrases, const struct summary *summary)
{
    static const char *const endings[LOSS_CAUSE_COUNT] = {
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN] = "lost",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL] = "lost: profd did not read them in time",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE] = "lost while waiting for unwind rules",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED] = "lost as malformed",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SLOW_READER] = "lost: profctl did not read them in time",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND] =
            "of processes and mappings lost: some names may be missing",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS] = "of marks and regions lost",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_NOT_UNWOUND] =
            "missing: profd was still reading unwind rules",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD] =
            "or more missing: profd could not read all of the waiting",
    };
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        uint64_t count = summary->losses[cause];
        struct short_text things = loss_cause_counts_samples(cause)
                                       ? format_samples(count)
                                       : format_counted(count, "record", "records");
        if (count && cause == PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT)
            add_phrase(phrases, "history lacks waits of this time: `profctl status` may say why");
        else if (count)
            add_phrase(phrases, "%s %s", things.text, endings[cause] ?: "lost");
    }
}

static void add_gaps(GPtrArray *phrases, const struct summary *summary)
{
    static const char *const reasons[GAP_CAUSE_COUNT] = {
        [GAP_UNKNOWN] = "the data has a gap",
        [GAP_NOT_RUNNING] = "profd was not running",
        [GAP_BEFORE_HISTORY] = "history does not go back that far",
        [GAP_DAMAGED] = "history is damaged",
        [GAP_SUSPENDED] = "sampling was suspended",
        [GAP_NEWER_FORMAT] = "a later release of profd wrote it",
    };
    for (int cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        if (summary->gaps_ns[cause])
            add_phrase(phrases, "no data for %s of the range: %s",
                       format_duration(summary->gaps_ns[cause]).text, reasons[cause]);
}

static void add_left_out(GPtrArray *phrases, const struct view *view)
{
    const struct summary *summary = &view->summary;
    int64_t whole_ns = view_path(view, 0)->total_ns + summary->hidden_ns + summary->unfocused_ns;
    if (summary->hidden_samples)
        add_phrase(phrases, "%s ms (%s) hidden by --hide",
                   format_milliseconds(summary->hidden_ns).text,
                   format_percent(summary->hidden_ns, whole_ns).text);
    if (summary->unfocused_samples)
        add_phrase(phrases, "%s ms (%s) hidden as outside --focus",
                   format_milliseconds(summary->unfocused_ns).text,
                   format_percent(summary->unfocused_ns, whole_ns).text);
    if (summary->idle_left_out_ns)
        add_phrase(phrases, "%s ms of idle waiting left out",
                   format_milliseconds(summary->idle_left_out_ns).text);
    if (view->profile->left_out_ns)
        add_phrase(phrases, "%s ms hidden by --hide or --focus when the file was saved",
                   format_milliseconds(view->profile->left_out_ns).text);
    for (guint i = 0; i < view->profile->patterns->len; i++) {
        const struct pattern *pattern = view->profile->patterns->pdata[i];
        g_autofree char *safe = escape_for_terminal(pattern->text);
        if (pattern->effect != PATTERN_HIGHLIGHT)
            add_phrase(phrases, "the file was saved with --%s %s",
                       pattern_effect_name(pattern->effect), safe);
    }
    bool has_skipped = false;
    for (guint i = 0; i < view->patterns->len; i++)
        has_skipped |= ((const struct pattern *)view->patterns->pdata[i])->effect == PATTERN_SKIP &&
                       view->tallies[i].shown_ns;
    if (has_skipped)
        add_phrase(phrases,
                   "frames left out by --skip: their %s ms (%s) count as their callers' own",
                   format_milliseconds(summary->skipped_ns).text,
                   format_percent(summary->skipped_ns, view_path(view, 0)->total_ns).text);
}

/* Returns the start of a phrase, such as "12 samples (0.4%)". The caller frees it. The share is
 * that of full detail, because thinning keeps more of a quiet program's samples. */
static char *describe_share(const struct summary *summary, uint64_t samples, uint64_t dropped)
{
    int64_t all = (int64_t)(summary->samples + summary->thinning.dropped);
    return g_strdup_printf("%s (%s)", format_samples(samples).text,
                           format_percent((int64_t)(samples + dropped), all).text);
}

static void add_incomplete(GPtrArray *phrases, const struct view *view)
{
    const struct summary *summary = &view->summary;
    if (summary->incomplete) {
        g_autofree char *share =
            describe_share(summary, summary->incomplete, summary->incomplete_dropped);
        add_phrase(phrases, "%s did not reach a root: see [incomplete]", share);
    }
    for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
        uint64_t marked = summary->interpreted_incomplete[language].samples;
        if (!marked)
            continue;
        g_autofree char *share =
            describe_share(summary, marked, summary->interpreted_incomplete[language].dropped);
        add_phrase(phrases, "%s with %s frames missing or unnamed: see [%s: ...]", share,
                   runtime_language_title(language), runtime_language_key(language) ?: "...");
    }
}

static void add_unread(GPtrArray *phrases, const struct view *view,
                       const struct module_samples *unread)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    if (!unread->samples)
        return;
    const struct module_entry *module = dictionary_module(dictionary, unread->module);
    g_autofree char *share = describe_share(&view->summary, unread->samples, unread->dropped);
    g_autofree char *reason =
        g_strndup(dictionary_string(dictionary, module->unread_reason), REASON_MAX_BYTES);
    g_autofree char *safe = escape_for_terminal(reason);
    const char *advice = unread_runtime_advice(module);
    add_phrase(phrases, "%s without %s frames%s: %s%s%s", share,
               runtime_language_title(module->language),
               unread->reasons_differ ? ", for reasons such as" : "", safe, advice ? "; " : "",
               advice ?: "");
}

static void add_unread_runtimes(GPtrArray *phrases, const struct summary *summary)
{
    for (unsigned id = 0; id < UNREAD_RUNTIME_COUNT; id++) {
        const struct unread_runtime *runtime = unread_runtime_at(id);
        uint64_t samples = summary->unread_runtimes[id];
        uint64_t dropped = summary->unread_runtimes_dropped[id];
        uint64_t all = summary->samples + summary->thinning.dropped;
        if (samples < UNREAD_MIN_SAMPLES || (samples + dropped) * 100 < all * UNREAD_MIN_PERCENT)
            continue;
        g_autofree char *share = describe_share(summary, samples, dropped);
        if (runtime->interprets)
            add_phrase(phrases, "%s in %s, without the program's own functions: %s", share,
                       runtime->title, runtime->advice);
        else
            add_phrase(phrases, "%s in unnamed code that %s generated, [anonymous]: %s", share,
                       runtime->title ?: "a program", runtime->advice);
    }
}

static void add_missing_inlines(GPtrArray *phrases, const struct view *view)
{
    for (enum debug_info reason = 0; reason < DEBUG_INFO_COUNT; reason++) {
        g_autofree char *line =
            debug_info_lacks_only_inlines(reason) ? debug_info_reason_describe(view, reason) : NULL;
        if (line)
            g_ptr_array_add(phrases, escape_for_terminal(line));
    }
}

static void add_thinning(GPtrArray *phrases, const struct view *view, bool shows_marks)
{
    g_auto(GStrv) lines = thinning_description(view);
    for (char **line = lines; *line; line++)
        add_phrase(phrases, "%s", *line);
    /* In an empty view, view_description_why_empty() gives these two. */
    bool is_empty = !view->summary.samples;
    char *own[] = {is_empty ? NULL : thinning_description_of_selection(view),
                   is_empty ? NULL : thinning_description_of_regions(view)};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i])
            g_ptr_array_add(phrases, own[i]);
    uint64_t marks = view->summary.thinning.marks_left_out;
    if (marks && shows_marks)
        add_phrase(phrases, "%s left out by thinning", format_counted(marks, "mark", "marks").text);
}

static GPtrArray *list_caveats(const struct view *view, bool shows_marks)
{
    const struct summary *summary = &view->summary;
    const struct profile *profile = view->profile;
    GPtrArray *phrases = g_ptr_array_new();
    if (!profile->ended && !profile->is_live)
        add_phrase(phrases, "partial: the data is cut short, and later samples are missing");
    if (profile->own_processes_only)
        add_phrase(phrases, "partial: your own processes only; root and group profd see all");
    add_thinning(phrases, view, shows_marks);
    add_left_out(phrases, view);
    add_losses(phrases, summary);
    add_gaps(phrases, summary);
    add_incomplete(phrases, view);
    for (int language = 0; language < LANGUAGE_COUNT; language++)
        add_unread(phrases, view, &summary->interpreted_unread[language]);
    add_unread_runtimes(phrases, summary);
    add_missing_inlines(phrases, view);
    if (summary->suspended_samples)
        add_phrase(phrases, "%s (%s ms) left out as suspended: --include-suspended shows them",
                   format_samples(summary->suspended_samples).text,
                   format_milliseconds(summary->suspended_ns).text);
    if (profile->unnamed_locations)
        add_phrase(phrases, "%s had no name yet: profd was still reading symbols",
                   format_counted(profile->unnamed_locations, "address", "addresses").text);
    return phrases;
}

static GStrv finish_list(GPtrArray *phrases)
{
    g_ptr_array_add(phrases, NULL);
    return (GStrv)g_ptr_array_free(phrases, FALSE);
}

GStrv view_description_caveats(const struct view *view)
{
    return finish_list(list_caveats(view, true));
}

static GStrv list_notes(const struct view *view, bool shows_marks)
{
    const struct summary *summary = &view->summary;
    GPtrArray *phrases = list_caveats(view, shows_marks);
    if (summary->summed_ns >= NS_PER_MS)
        add_phrase(phrases,
                   "%s ms (%s) of the waiting is short waits, whose callers are statistical",
                   format_milliseconds(summary->summed_ns).text,
                   format_percent(summary->summed_ns, summary->off_cpu_ns).text);
    if (summary->stolen_ns >= MAX(summary->cpu_ns / 100 * STOLEN_MIN_PERCENT, NS_PER_MS))
        add_phrase(phrases, "the hypervisor stole another %s ms (%s), which is not counted",
                   format_milliseconds(summary->stolen_ns).text,
                   format_percent(summary->stolen_ns, summary->cpu_ns).text);
    return finish_list(phrases);
}

GStrv view_description_notes(const struct view *view)
{
    return list_notes(view, true);
}

GStrv view_description_notes_without_marks(const struct view *view)
{
    return list_notes(view, false);
}

char *view_description_amount(const struct view *view)
{
    const struct summary *summary = &view->summary;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s ms of CPU", format_milliseconds(summary->cpu_ns).text);
    if (summary->off_cpu_ns || view->profile->wall)
        g_string_append_printf(text, " and %s ms of waiting",
                               format_milliseconds(summary->off_cpu_ns).text);
    g_string_append_printf(text, " in %s", format_samples(summary->samples).text);
    return g_string_free(text, FALSE);
}

struct flag_list {
    GString *flags;
    const char *const *keys;
};

static void add_flag(const char *key, const char *value, void *context)
{
    struct flag_list *flag_list = context;
    if (g_strv_contains(flag_list->keys, key))
        g_string_append_printf(flag_list->flags, " --%s %s", key, value);
}

/* Returns the view's filters that have one of `keys`, written as flags. */
static char *describe_filters(const struct view *view, const char *const *keys)
{
    struct flag_list flag_list = {g_string_new(NULL), keys};
    filters_each(view->filters, add_flag, &flag_list);
    return g_strchug(g_string_free(flag_list.flags, FALSE));
}

static const char *const selecting_keys[] = {"pid",       "tid",    "process", "thread", "unit",
                                             "container", "cgroup", "uid",     NULL};

/*
 * Returns a sentence that names the filter that left the view empty. Filters apply in a fixed
 * order, so it blames the last filter that rejected any sample. Returns NULL if the range had no
 * samples at all.
 */
static char *blame_filter(const struct view *view)
{
    const struct summary *summary = &view->summary;
    const char *const *keys = selecting_keys;
    const char *const hiding[] = {"hide", NULL};
    const char *const focusing[] = {"focus", NULL};
    const char *const in_regions[] = {"region", "slower-than", NULL};
    const char *const of_reasons[] = {"reason", NULL};
    uint64_t left_out = summary->hidden_samples ?: summary->unfocused_samples;
    if (left_out)
        keys = summary->hidden_samples ? hiding : focusing;
    else if ((left_out = summary->selected_in_range) && view->sample_filter->regions)
        keys = in_regions;
    else if (left_out && view->filters->reasons)
        keys = of_reasons;
    else
        left_out = summary->unselected_samples;
    if (!left_out)
        return NULL;
    g_autofree char *flags = describe_filters(view, keys);
    return g_strdup_printf("No samples match %s; without that, the range has %s.%s", flags,
                           format_count(left_out).text,
                           keys == in_regions ? " `profctl regions` lists names and lengths." : "");
}

char *view_description_why_empty(const struct view *view)
{
    const struct profile *profile = view->profile;
    const struct summary *summary = &view->summary;
    int64_t length_ns = view->range.until_ns - view->range.since_ns;
    if (summary->suspended_samples)
        return g_strdup("No samples except suspended ones: --include-suspended shows them.");
    if (summary->idle_left_out_ns)
        return g_strdup("No samples except idle waits: --wall without --no-idle shows them.");
    g_autofree char *thinned =
        thinning_description_of_regions(view) ?: thinning_description_of_selection(view);
    if (thinned)
        return g_strdup_printf("No samples found: %s.", thinned);
    char *blame = blame_filter(view);
    if (blame)
        return blame;
    if (summary->gaps_ns[GAP_SUSPENDED] > length_ns / 2)
        return g_strdup("No samples: `profctl suspend` had stopped sampling on the whole machine.");
    if (length_ns && !summary->data_ns)
        return g_strdup("No samples: there is no data for this range.");

    /* Blame --since and --until only if another range would have samples. That cannot be known for
     * a reply from history, which holds only the requested range and processes. */
    struct range all = {profile->since_ns, profile->until_ns};
    bool is_given = view->filters->since || view->filters->until;
    if (view->filters->since && !length_ns && !profile->from_file)
        return g_strdup("No samples between --since and --until: --since must be in the past, and "
                        "before --until.");
    if ((!length_ns && is_given) ||
        (length_ns < all.until_ns - all.since_ns && summary->selected_in_profile))
        return g_strdup_printf("No samples between --since and --until: the data covers %s.",
                               format_range(profile->since_ns, profile->until_ns).text);
    const char *covered =
        summary->data_ns < length_ns ? "the part of this range that has data" : "this range";
    g_autofree char *selection = describe_filters(view, selecting_keys);
    if (*selection)
        return g_strdup_printf("No samples match %s: nothing that matches ran in %s.", selection,
                               covered);
    if (!profile->ended && !profile->is_live)
        return g_strdup("No samples: the data is cut short before its first sample.");
    return g_strdup_printf("No samples: nothing was on a CPU for long enough in %s.", covered);
}

char *view_description_script_languages(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    bool has[LANGUAGE_COUNT] = {0};
    for (uint32_t id = dictionary_count(dictionary, ENTRY_MODULE); id > 0; id--) {
        const struct module_entry *module = dictionary_module(dictionary, id);
        has[module->language] |= module->kind == MODULE_SCRIPT;
    }
    GString *titles = g_string_new(NULL);
    for (enum language language = 0; language < LANGUAGE_COUNT; language++)
        if (has[language])
            g_string_append_printf(titles, "%s%s", titles->len ? ", " : "",
                                   runtime_language_title(language));
    return g_string_free(titles, !titles->len);
}
