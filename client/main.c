/* profctl's main(): finds the verb in a table, and runs it. */
#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/command.h"
#include "client/cli/hints.h"
#include "client/filter/nearest-word.h"
#include "client/names/fetcher.h"
#include "common/error.h"

#define MAPPED_BLOCK_MIN_BYTES (1 << 20)

static const struct verb {
    const char *heading; /* starts a new group in --help, or NULL */
    const char *name;
    const char *arguments;
    const char *summary;
    command_function *run;
} verbs[] = {
    {"Get samples", "record", "-- CMD...", "run a command and profile it", command_record},
    {NULL, "attach", "PID|NAME...", "profile running processes", command_attach},
    {NULL, "dump", "[--since T]", "look back in history", command_dump},
    {NULL, "export", "-i FILE", "show or convert a saved profile", command_export},
    {"Ask about history, or about -i FILE", "tree", "", "where did the time go, and whose was it?",
     command_tree},
    {NULL, "functions", "", "what is hottest?", command_functions},
    {NULL, "callers", "FUNCTION", "who is responsible, and what does it call?", command_callers},
    {NULL, "source", "FUNCTION", "which lines?", command_source},
    {NULL, "timeline", "", "when?", command_timeline},
    {NULL, "waits", "", "where did threads wait, why, and for how long?", command_waits},
    {NULL, "processes", "", "who started whom, and with which libraries?", command_processes},
    {NULL, "regions", "", "how long did each marked region take?", command_regions},
    {NULL, "top", "", "explore all of that in the terminal, live", command_top},
    {"Compare two files, or two ranges of history", "diff", "OLD NEW", "what changed?",
     command_diff},
    {"The daemon", "status", "", "what it samples, keeps and costs", command_status},
    {NULL, "mark", "NAME", "name this moment", command_mark},
    {NULL, "suspend", "", "stop sampling on the whole machine", command_suspend},
    {NULL, "resume", "", "start sampling again", command_resume},
    {NULL, "push", "URL", "send history to Pyroscope or Parca", command_push},
};

static void print_help(FILE *file)
{
    fputs("Usage: profctl COMMAND [OPTION...]\n\n"
          "Shows where CPU time goes, with whole call stacks, now or in the past.\n",
          file);
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (verbs[i].heading)
            fprintf(file, "\n%s:\n", verbs[i].heading);
        g_autofree char *form = g_strjoin(" ", verbs[i].name, verbs[i].arguments, NULL);
        fprintf(file, "  %-22s%s\n", form, verbs[i].summary);
    }
    fputs("\n`profctl COMMAND --help` lists its options; `profctl --version` the version.\n", file);
}

static char *suggest_verb(const char *typed)
{
    const char *names[G_N_ELEMENTS(verbs) + 1] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        names[i] = verbs[i].name;
    const char *nearest = nearest_word(typed + strspn(typed, "-"), names);
    char *hint = typed[0] == '-' ? hint_for_flag(typed) : g_strdup(hint_for_verb(typed));
    if (hint || nearest)
        return hint ?: g_strdup_printf("did you mean `profctl %s`?", nearest);
    return g_strdup(hint_for_misspelt_verb(typed));
}

static int refuse_verb(const char *typed)
{
    g_autofree char *hint = suggest_verb(typed);
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_USAGE, "'%s' is not a command%s: %s", typed,
              typed[0] == '-' ? ", and options go after one" : "", hint ?: "see `profctl --help`");
    return command_fail(error);
}

static int run_verb(int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++) {
        if (strcmp(argv[0], verbs[i].name) != 0)
            continue;
        g_autofree char *name = g_strconcat("profctl ", verbs[i].name, NULL);
        g_set_prgname(name);
        return verbs[i].run(argc, argv);
    }
    return refuse_verb(argv[0]);
}

/* Moves the verb in front of a leading --socket, as in `profctl --socket PATH status`. */
static void put_verb_first(int argc, char **argv)
{
    int words = strcmp(argv[0], "--socket") == 0 ? 2 : g_str_has_prefix(argv[0], "--socket=");
    if (words >= argc)
        return;
    char *verb = argv[words];
    memmove(argv + 1, argv, words * sizeof *argv);
    argv[0] = verb;
}

static int run(int argc, char **argv)
{
    if (argc < 1) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("profctl " PROFD_VERSION);
        return EXIT_SUCCESS;
    }
    if (!g_strv_contains((const char *const[]){"--help", "--help-all", "-h", "help", NULL},
                         argv[0])) {
        put_verb_first(argc, argv);
        return run_verb(argc, argv);
    }
    if (argc > 1)
        return run_verb(2, (char *[]){argv[1], "--help", NULL});
    print_help(stdout);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    fetcher_run_if_called(argv[0]);
    /* Take only the character set from the locale, so that numbers and messages are the same
     * everywhere. */
    setlocale(LC_CTYPE, "");
    /* By default glibc raises this once a large array is freed, and then keeps later ones. */
    mallopt(M_MMAP_THRESHOLD, MAPPED_BLOCK_MIN_BYTES);
    return command_finish(run(argc - 1, argv + 1));
}
