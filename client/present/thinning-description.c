#include "client/present/thinning-description.h"

#include <math.h>

#include "client/present/format.h"

static struct short_text format_factor(const struct thinning *thinning)
{
    double factor = thinning_factor(thinning);
    if (factor >= 9.95)
        return format_count((uint64_t)llround(factor));
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%.1f", fmax(factor, 1.1));
    return result;
}

/* Rounds up, so that it never claims too much. */
static struct short_text format_error(const struct view *view)
{
    double points = thinning_error_points(&view->summary.thinning, view->summary.cpu_ns);
    int decimals = points < 1 ? 2 : points < 10 ? 1 : 0;
    double scale = pow(10, decimals);
    struct short_text result;
    g_snprintf(result.text, sizeof result.text, "%.*f", decimals,
               fmax(ceil(points * scale), 1) / scale);
    return result;
}

static bool has_pools(const struct view *view)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    for (uint32_t id = dictionary_count(dictionary, ENTRY_PROCESS); id > 0; id--)
        if (dictionary_process(dictionary, id)->pool &&
            selection_has_process(view->filters->selection, dictionary, id))
            return true;
    return false;
}

static char *describe_samples(const struct view *view)
{
    const struct thinning *thinning = &view->summary.thinning;
    const char *advice = view->profile->from_file ? "" : " (see --exact)";
    if (thinning->dropped)
        return g_strdup_printf(
            "thinned: a sample stands for %s on average; %sshares are within %s points%s",
            format_factor(thinning).text, view->profile->wall ? "CPU " : "",
            format_error(view).text, advice);
    if (thinning->kept && !thinning->splits_processes && !thinning->cut_cell_ns)
        return g_strdup("thinned history, which kept every one of these samples");
    return g_strdup_printf("thinned history: CPU time by program is exact for each %s%s",
                           format_period(thinning->resolution_ns).text, advice);
}

static void append_totals(GString *text, const struct thinning *thinning)
{
    struct short_text cell = format_period(thinning->cut_cell_ns);
    if (thinning->splits_processes)
        g_string_append(text, "totals are estimates with these filters");
    else if (thinning->total_variance <= 0)
        g_string_append(text, "totals by program are exact");
    else if (thinning->whole_cells.since_ns >= thinning->whole_cells.until_ns)
        g_string_append_printf(text, "totals are estimates: only whole periods of %s are exact",
                               cell.text);
    else
        g_string_append_printf(
            text, "totals by program are exact except within %s of the range's ends", cell.text);
}

GStrv thinning_description(const struct view *view)
{
    const struct thinning *thinning = &view->summary.thinning;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    if (!thinning->dropped && !thinning->resolution_ns)
        return g_strv_builder_end(lines);
    g_autofree char *samples = describe_samples(view);
    g_strv_builder_add(lines, samples);

    g_autoptr(GString) line = g_string_new(NULL);
    if (thinning->dropped)
        append_totals(line, thinning);
    if (has_pools(view))
        g_string_append_printf(line, "%sbrief processes are pooled", line->len ? "; " : "");
    if (line->len)
        g_strv_builder_add(lines, line->str);

    if (view->profile->wall && thinning->resolution_ns) {
        g_string_printf(line, "all but the longest waits are summed over up to %s",
                        format_period(thinning->resolution_ns).text);
        g_strv_builder_add(lines, line->str);
    }
    return g_strv_builder_end(lines);
}

char *thinning_description_short(const struct view *view, bool unicode)
{
    const struct thinning *thinning = &view->summary.thinning;
    if (!thinning->dropped)
        return thinning->resolution_ns ? g_strdup("thinned") : NULL;
    return g_strdup_printf("thinned 1:%s %s%s", format_factor(thinning).text, unicode ? "±" : "+-",
                           format_error(view).text);
}

static const char *exact_advice(const struct view *view)
{
    return view->profile->from_file ? "" : ", or try a shorter range or --exact";
}

char *thinning_description_of_selection(const struct view *view)
{
    if (!view->summary.thinning.hides_selection)
        return NULL;
    return g_strdup_printf("thinned history pools brief processes without their PIDs, threads and "
                           "rare labels, and a pool may hold what was chosen: choose by name with "
                           "--process, or by --unit%s",
                           exact_advice(view));
}

char *thinning_description_of_regions(const struct view *view)
{
    uint64_t count = view->summary.thinning.merged_regions;
    if (!count)
        return NULL;
    return g_strdup_printf("thinned history has merged %s, whose samples --region cannot find: "
                           "choose the slowest with --slower-than%s",
                           format_counted(count, "matching region", "matching regions").text,
                           exact_advice(view));
}
