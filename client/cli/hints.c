#include "client/cli/hints.h"

#include <glib.h>

#include "client/filter/nearest-word.h"

struct hint {
    const char *words; /* with spaces between them */
    const char *text;
};

static const struct hint verb_hints[] = {
    {"report show view",
     "use `profctl tree -i profile.profd`, `profctl functions -i profile.profd`, or "
     "`profctl top profile.profd` to explore it"},
    {"script convert", "use `profctl export -i profile.profd --format folded`"},
    {"flamegraph flame flamechart html",
     "use `profctl export -i profile.profd -o profile.html`, or for history "
     "`profctl dump -o profile.html`"},
    {"annotate disasm", "use `profctl source FUNCTION --asm`"},
    {"stat", "profd reads no hardware counters; `profctl processes` has each process's CPU time, "
             "and `profctl status` describes the daemon"},
    {"list evlist mem c2c", "profd has no events to choose from: it samples CPU time, and with "
                            "--wall waiting too"},
    {"sched lock offcpu stalls",
     "use `profctl waits`, or `profctl attach --wall` to time every wait"},
    {"trace probe", "profd traces no calls; `profctl regions` times what a program marks with "
                    "libprofd"},
    {"timechart", "use `profctl timeline`"},
    {"archive buildid-cache", "a saved profile already has its names and source; --debug-dir adds "
                              "debug files"},
    {"run exec", "use `profctl record -- COMMAND`"},
    {"ps", "use `profctl processes`"},
    {"compare", "use `profctl diff OLD NEW`"},
    {"version", "use `profctl --version`"},
};

static const struct hint flag_hints[] = {
    {"-a --all-cpus --all --system-wide -C --cpu",
     "profd samples the whole machine all the time: use `profctl dump --since 10s`, or "
     "`profctl top`"},
    {"-e --event --events", "profd samples only CPU time, so leave it out; --wall adds waiting"},
    {"--off-cpu", "use --wall, or `profctl waits`"},
    {"-c --count --rate", "`record` and `attach` take a rate as -F HZ"},
    {"-u", "use --uid USER"},
    {"--group-by --group", "use --by WHAT"},
    {"-n --top --limit", "rows are limited by their share of the time: use --min PERCENT"},
    {"-G", "use --cgroup GLOB"},
    {"--comm --comms --name", "use --process GLOB"},
    {"--time --from --to", "use --since T and --until T"},
    {"--no-inherit", "`record` and `attach` take --no-children"},
    {"--stdio", "text is the default, so leave it out"},
};

/* The flags that only some verbs take, with those verbs. A test compares this with their --help. */
static const struct hint flag_owners[] = {
    {"-F --frequency --no-children", "record, attach"},
    {"-d --duration", "attach"},
    {"--user", "record; --uid chooses a user's processes"},
    {"--format --no-source", "record, attach, dump, export"},
    {"-o --output", "record, attach, dump, export, diff"},
    {"--depth", "record, attach, dump, export, tree"},
    {"--min", "record, attach, dump, export, tree, functions, callers, timeline, waits, diff"},
    {"-i --input",
     "export, tree, functions, callers, source, timeline, waits, processes, regions, top"},
    {"-p --pid -t --tid --process --thread --unit --container --cgroup --uid --since --until "
     "--wall --no-idle --reason --region --slower-than --include-suspended --focus --hide --skip "
     "--collapse --highlight --exact "
     "--show-runtime --no-inline --by --view --save-view --debug-dir -g --stacks --call-graph",
     "the commands that show samples, such as tree"},
    {"--json", "record, attach, dump, export, tree, functions, callers, source, timeline, "
               "waits, processes, regions, diff, status"},
    {"--inverted", "tree"},
    {"--sort", "functions"},
    {"--asm", "source"},
    {"--source-path", "source, top"},
    {"--threads --totals", "timeline"},
    {"--idle", "waits, diff; other views show idle waits unless --no-idle is given"},
    {"--libraries", "processes"},
    {"--per --fail-above", "diff"},
    {"--api --interval --label --token-file --auth-user --tenant --ca-file --timeout --cursor "
     "--debuginfod --once",
     "push"},
};

static const char *find(const struct hint *hints, size_t count, const char *typed)
{
    for (size_t i = 0; i < count; i++) {
        g_auto(GStrv) words = g_strsplit(hints[i].words, " ", -1);
        if (g_strv_contains((const char *const *)words, typed))
            return hints[i].text;
    }
    return NULL;
}

const char *hint_for_verb(const char *typed)
{
    return find(verb_hints, G_N_ELEMENTS(verb_hints), typed);
}

const char *hint_for_misspelt_verb(const char *typed)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verb_hints); i++) {
        g_auto(GStrv) words = g_strsplit(verb_hints[i].words, " ", -1);
        if (nearest_word(typed, (const char *const *)words))
            return verb_hints[i].text;
    }
    return NULL;
}

char *hint_for_flag(const char *typed)
{
    const char *owners = find(flag_owners, G_N_ELEMENTS(flag_owners), typed);
    return owners ? g_strconcat("it is an option of ", owners, NULL)
                  : g_strdup(find(flag_hints, G_N_ELEMENTS(flag_hints), typed));
}
