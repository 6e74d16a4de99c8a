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

static void append_samples(GString *text, const struct view *view)
{
    const struct thinning *thinning = &view->summary.thinning;
    g_string_append_printf(text, "thinned: a sample stands for %s on average; ",
                           format_factor(thinning).text);
    g_string_append_printf(text, "shares%s are within %s points, and ",
                           view->profile->wall ? " of CPU time" : "", format_error(view).text);
    if (thinning->splits_processes)
        g_string_append(text, "totals are estimates with these filters");
    else
        g_string_append(text, "totals by program are exact");
    if (!thinning->splits_processes && thinning->total_variance > 0)
        g_string_append_printf(text, " except within %s of the range's ends",
                               format_period(thinning->cut_cell_ns).text);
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

char *thinning_description(const struct view *view)
{
    const struct thinning *thinning = &view->summary.thinning;
    if (!thinning->dropped && !thinning->resolution_ns)
        return NULL;
    GString *text = g_string_new(NULL);
    if (thinning->dropped)
        append_samples(text, view);
    else if (thinning->kept && !thinning->splits_processes && !thinning->cut_cell_ns)
        g_string_append(text, "thinned history, which kept every one of these samples");
    else
        g_string_append_printf(text, "thinned history: CPU time by program is exact for each %s",
                               format_period(thinning->resolution_ns).text);
    if (has_pools(view))
        g_string_append(text, "; brief processes are pooled");
    if (view->profile->wall && thinning->resolution_ns)
        g_string_append_printf(text, "; all but the longest waits are summed over up to %s",
                               format_period(thinning->resolution_ns).text);
    if (!view->profile->from_file)
        g_string_append(text, "; --exact reads full detail, while history has it");
    return g_string_free(text, FALSE);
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
