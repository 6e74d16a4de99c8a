#include "daemon/labels/arguments.h"

#include <string.h>

#include "daemon/labels/programs.h"
#include "daemon/labels/screening.h"

#define KEPT_MAX_BYTES 100
/* These two bound the time that one command line can take. */
#define OPTIONS_MAX 256
#define CANDIDATES_MAX 32
/* The kernel keeps this much of a process's name. */
#define PROCESS_NAME_LENGTH 15

struct arguments {
    const char *next;
    const char *end;
};

/* What a label keeps. It points into the arguments. */
struct kept {
    const char *text; /* NULL for nothing */
    bool is_module;
};

/* Returns NULL after the last whole argument. */
static const char *take(struct arguments *arguments)
{
    const char *word = arguments->next;
    const char *terminator = word < arguments->end ? memchr(word, 0, arguments->end - word) : NULL;
    if (!terminator)
        return NULL;
    arguments->next = terminator + 1;
    return word;
}

/* Only the start of a long option is matched, since that is all that BPF copies. */
static bool is_option_of(struct word_pattern *pattern, const char *word)
{
    char start[OPTION_MAX_BYTES];
    if (g_strlcpy(start, word, sizeof start) >= sizeof start - 1)
        start[sizeof start - 2] = ARGUMENT_CUT_MARK;
    bool matches = word_pattern_matches(pattern, start);
    explicit_bzero(start, sizeof start);
    return matches;
}

static bool is_name(const char *text, const char *punctuation)
{
    if (strlen(text) > KEPT_MAX_BYTES || text[0] == '-' || !g_utf8_validate(text, -1, NULL))
        return false;
    bool has_letter = false;
    for (const char *next = text; *next; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        has_letter |= g_unichar_isalpha(character);
        if (!g_unichar_isalnum(character) && !strchr(punctuation, *next))
            return false;
    }
    return has_letter;
}

static struct kept keep_file(const char *path)
{
    static struct word_pattern no_file = {.text = "[-+@].*|.*://.*|/dev/(null|std[a-z]+)"};
    if (strlen(path) >= OPERAND_MAX_BYTES - 1 || word_pattern_matches(&no_file, path))
        return (struct kept){0};
    const char *name = path_base_name(path);
    return (struct kept){.text = is_name(name, "._-+$") ? name : NULL};
}

static struct kept keep_operand(struct program *program, const char *word)
{
    struct kept kept = keep_file(word);
    if (kept.text && program->operand.text && !word_pattern_matches(&program->operand, word))
        kept.text = NULL;
    return kept;
}

/* Java's has the form "module/class". */
static struct kept keep_module(const char *word)
{
    static struct word_pattern path = {.text = "[./].*|.*/.*/.*"};
    bool is_module = word && is_name(word, "._-/$") && !word_pattern_matches(&path, word);
    return (struct kept){is_module ? word : NULL, true};
}

static struct kept find_script(struct program *program, struct arguments arguments)
{
    const char *word = NULL;
    for (int count = 0; count <= OPTIONS_MAX && (word = take(&arguments)); count++) {
        if (word[0] != '-' && word[0] != '+')
            return keep_operand(program, word);
        if (is_option_of(&program->flag, word))
            continue;
        if (is_option_of(&program->module, word)) {
            const char *joined = strchr(word, 'm') + 1;
            return keep_module(*joined ? joined : take(&arguments));
        }
        if (is_option_of(&program->last, word))
            return keep_operand(program, take(&arguments) ?: "");
        const char *value = is_option_of(&program->valued, word) ? take(&arguments) : NULL;
        if (!value || value[0] == '-' || (value[0] == '@' && program->reads_response_files))
            break;
    }
    return (struct kept){0};
}

/* A quick test, which most of a long command line fails: folders, definitions and object files. */
static bool may_be_source(const char *word)
{
    const char *ending = strrchr(word, '.');
    return word[0] != '-' && ending && g_ascii_isalpha(ending[1]) && ending[1] != 'o' &&
           strlen(ending) <= strlen(".java") && !strchr(ending, '/');
}

static struct kept find_source(struct program *program, struct arguments arguments)
{
    const char *previous = "";
    int count = 0;
    for (const char *word; count < CANDIDATES_MAX && (word = take(&arguments)); previous = word) {
        if (!may_be_source(word))
            continue;
        count++;
        /* A response file may end with an option. */
        if (previous[0] == '@' || (previous[0] == '-' && !is_option_of(&program->flag, previous)))
            continue;
        struct kept kept = keep_operand(program, word);
        if (kept.text)
            return kept;
    }
    return (struct kept){0};
}

/* As for the linker, the last -o counts. */
static struct kept find_output(struct program *program, struct arguments arguments)
{
    const char *output = "";
    for (const char *word; (word = take(&arguments));) {
        /* After this option of mold's come another program and its arguments. */
        if (strcmp(word, "-run") == 0 || strcmp(word, "--run") == 0)
            return (struct kept){0};
        if (strcmp(word, "-o") == 0)
            output = take(&arguments) ?: "";
    }
    return keep_operand(program, output);
}

static bool is_named_after(const char *name, const char *file)
{
    return strncmp(name, file, PROCESS_NAME_LENGTH) == 0;
}

/* Takes the program's path from `arguments`. */
static struct program *take_program(struct arguments *arguments, const char **path)
{
    *path = take(arguments);
    if (!*path || strlen(*path) >= OPERAND_MAX_BYTES - 1)
        return NULL;
    *path += **path == '-'; /* a login shell */
    struct arguments ahead = *arguments;
    return program_find(*path, take(&ahead));
}

bool arguments_may_give_label(const char *bytes, size_t size)
{
    const char *path = NULL;
    return take_program(&(struct arguments){bytes, bytes + size}, &path);
}

char *label_from_arguments(const char *bytes, size_t size, const char *name)
{
    struct arguments arguments = {bytes, bytes + size};
    const char *path = NULL;
    struct program *program = take_program(&arguments, &path);
    if (!program)
        return NULL;
    struct kept kept = program->kind == PROGRAM_INTERPRETER ? find_script(program, arguments)
                       : program->kind == PROGRAM_COMPILER  ? find_source(program, arguments)
                                                            : find_output(program, arguments);
    if (!kept.text)
        return NULL;

    /* The kernel names a process after its script, if it ran the script's "#!" line. */
    const char *command = path_base_name(path);
    if (!is_named_after(name, command) && !is_named_after(name, kept.text) &&
        program_find(name, take(&arguments)) != program)
        return NULL;
    return g_strconcat(command, kept.is_module ? " -m " : " ", kept.text, NULL);
}
