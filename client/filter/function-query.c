/* output/html/page/function-query.js implements the same matching for the HTML report. Change both
 * together, and add cases to tests/unit/client/answers. */
#include "client/filter/function-query.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "client/filter/name-spellings.h"
#include "client/filter/signature.h"

#define KERNEL_SUFFIX "_[k]"
#define PARSES_MAX 4

enum name_fit {
    NAME_WHOLE,
    NAME_GLOB,
    NAME_WITHOUT_TEMPLATES,
    NAME_END,
    NAME_END_WITHOUT_TEMPLATES,
    NAME_NONE,
};

/* An ordinary fit is 3 times the name_fit, plus 0 to 2 for how well the parameters match. The
 * values below are higher, and so worse, than any ordinary fit. */
#define FIT_UNKNOWN_PARAMETERS (3 * NAME_NONE)
#define FIT_SHORTENED (2 * FIT_UNKNOWN_PARAMETERS)
#define FIT_ANY_CASE (2 * FIT_SHORTENED)

/* One way to split the text into a name, parameters and a place, which is a suffix such as "
 * (twin.c:12)". A name can itself hold parentheses, as "operator()" does, so every possible split
 * is tried. */
struct parse {
    char *name;
    char *module;    /* the start of `name`, up to its first colon; NULL if that is part of "::" */
    char *signature; /* NULL if the text gives no parameters */
    char *place;     /* " (twin.c:12)", or NULL */
    char *file;
    uint32_t line;
    guint64 address; /* from a place such as " (0x1130)", or 0 */
};

struct function_query {
    struct parse parses[PARSES_MAX];
    size_t count;
    char **pieces;                    /* the text split at ellipses, or NULL if it has none */
    struct function_query *in_kernel; /* the query without its "_[k]" suffix, or NULL */
};

/* Returns the "(" that the last ")" closes, or NULL. */
static const char *last_parentheses(const char *text)
{
    int depth = 0;
    for (const char *at = strrchr(text, ')'); at && at > text; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return at;
    }
    return NULL;
}

static void add_parse(struct function_query *query, const char *text, const char *signature,
                      const char *place)
{
    struct parse *parse = &query->parses[query->count++];
    parse->name = signature ? g_strndup(text, signature - text) : g_strdup(text);
    const char *module_end = strchr(parse->name, ':');
    if (module_end && module_end[1] != ':')
        parse->module = g_strndup(parse->name, module_end - parse->name);
    parse->signature = g_strdup(signature);
    parse->place = g_strdup(place);
    if (!place)
        return;
    parse->file = g_strndup(place + strlen(" ("), strlen(place) - strlen(" ()"));
    if (g_str_has_prefix(parse->file, "0x"))
        g_ascii_string_to_unsigned(parse->file + strlen("0x"), 16, 1, UINT64_MAX, &parse->address,
                                   NULL);
    char *colon = strrchr(parse->file, ':');
    guint64 line;
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL)) {
        *colon = '\0';
        parse->line = line;
    }
}

static void add_parses(struct function_query *query, const char *text, const char *place)
{
    add_parse(query, text, NULL, place);
    const char *signature = last_parentheses(text);
    const char *qualifiers = signature ? strrchr(text, ')') + 1 : "";
    if (signature && signature[-1] != ' ' && !strpbrk(qualifiers, ":>}") && *qualifiers != '.')
        add_parse(query, text, signature, place);
}

static struct function_query *split_text(const char *text)
{
    struct function_query *query = g_new0(struct function_query, 1);
    add_parses(query, text, NULL);
    const char *place = g_str_has_suffix(text, ")") ? last_parentheses(text) : NULL;
    if (place && place[-1] == ' ') {
        g_autofree char *before = g_strndup(text, place - 1 - text);
        add_parses(query, before, place - 1);
    }
    return query;
}

/* Returns NULL if the text has no ellipsis. */
static char **split_at_ellipses(const char *text)
{
    const char *ellipsis = strstr(text, "…") ? "…" : "..";
    return strstr(text, ellipsis) ? g_strsplit(text, ellipsis, -1) : NULL;
}

struct function_query *function_query_new(const char *typed)
{
    struct function_query *query = split_text(typed);
    query->pieces = split_at_ellipses(typed);
    if (g_str_has_suffix(typed, KERNEL_SUFFIX)) {
        g_autofree char *before = g_strndup(typed, strlen(typed) - strlen(KERNEL_SUFFIX));
        query->in_kernel = split_text(before);
    }
    return query;
}

void function_query_free(struct function_query *query)
{
    if (!query)
        return;
    for (size_t i = 0; i < query->count; i++) {
        g_free(query->parses[i].name);
        g_free(query->parses[i].module);
        g_free(query->parses[i].signature);
        g_free(query->parses[i].place);
        g_free(query->parses[i].file);
    }
    g_strfreev(query->pieces);
    function_query_free(query->in_kernel);
    g_free(query);
}

const char *function_query_name(const struct function_query *query)
{
    return query->parses[query->count - 1].name;
}

bool glob_matches(const char *glob, const char *name)
{
    if (strcmp(glob, name) == 0)
        return true;
    const char *bracket = glob[0] == '[' ? strchr(glob, ']') : NULL;
    return !(bracket && !bracket[1]) && strpbrk(glob, "*?[\\") && fnmatch(glob, name, 0) == 0;
}

/* Returns the "<" that opens the template arguments ending just before `end`, or NULL. */
static const char *arguments_start(const char *name, const char *end)
{
    for (int depth = 0; end-- > name;) {
        bool is_arrow = depth && end > name && end[-1] == '-';
        depth += (*end == '>' && !is_arrow) - (*end == '<');
        if (!depth)
            return end;
    }
    return NULL;
}

/* Compares backwards from the end of both strings. Skips spaces, and skips template arguments that
 * `typed` leaves out. */
static enum name_fit fit_end(const char *typed, const char *name)
{
    const char *left = typed + strlen(typed);
    const char *right = name + strlen(name);
    bool skipped = false;
    while (left > typed) {
        if (right > name && left[-1] == right[-1]) {
            left--;
            right--;
        } else if (left[-1] == ' ') {
            left--;
        } else if (right > name && right[-1] == ' ') {
            right--;
        } else if (right > name && right[-1] == '>' && (right = arguments_start(name, right))) {
            skipped = true;
        } else {
            return NAME_NONE;
        }
    }
    if (right == name)
        return NAME_WITHOUT_TEMPLATES;
    /* Java writes a nested class as Order$Line, but "$" also occurs within a name. */
    if (!*typed || !strchr(strchr(typed, '.') ? ":./$" : ":./", right[-1]))
        return NAME_NONE;
    return skipped ? NAME_END_WITHOUT_TEMPLATES : NAME_END;
}

static enum name_fit fit_name(const char *typed, const char *name)
{
    if (strcmp(typed, name) == 0)
        return NAME_WHOLE;
    return glob_matches(typed, name) ? NAME_GLOB : fit_end(typed, name);
}

static bool ends_in_file(const char *path, const char *file)
{
    if (!path || !g_str_has_suffix(path, file))
        return false;
    size_t start = strlen(path) - strlen(file);
    return !start || path[start - 1] == '/';
}

static bool fits_shortened(char **pieces, const char *label)
{
    if (!g_str_has_prefix(label, *pieces))
        return false;
    for (; label && pieces[1]; pieces++)
        if ((label = strstr(label, *pieces)))
            label += strlen(*pieces);
    return label && g_str_has_suffix(label, *pieces);
}

static bool is_shortened_module(const char *typed, const struct function *function)
{
    g_auto(GStrv) pieces = split_at_ellipses(typed);
    return pieces && fits_shortened(pieces, function_shown_module(function));
}

unsigned function_query_fit_module(const char *glob, const struct function *function)
{
    bool fits = glob_matches(glob, function->module);
    if (!function->is_script) {
        fits = fits || (function->module_label && glob_matches(glob, function->module_label));
    } else if (function->file && strchr(glob, '/')) {
        g_autofree char *in_any_folder = g_strconcat("*/", glob, NULL);
        fits = ends_in_file(function->file, glob) || glob_matches(glob, function->file) ||
               glob_matches(in_any_folder, function->file);
    }
    return fits ? FIT_EXACT : is_shortened_module(glob, function) ? FIT_SHORTENED : FIT_NONE;
}

/* Every spelling has the words of the name, which rules out most names without an allocation. */
static enum name_fit fit_spellings(const char *typed, const char *name)
{
    const char *word = typed + strlen(typed);
    while (word > typed && (g_ascii_isalnum(word[-1]) || word[-1] == '_'))
        word--;
    if (!strstr(name, word))
        return NAME_NONE;
    g_auto(GStrv) spellings = name_spellings(name);
    enum name_fit best = NAME_NONE;
    for (char **spelling = spellings; *spelling; spelling++) {
        enum name_fit fit = fit_end(typed, *spelling);
        best = MIN(best, fit);
    }
    return best;
}

static enum name_fit fit_either_name(const char *typed, const struct function *function)
{
    enum name_fit fit = fit_name(typed, function->name);
    if (fit == NAME_NONE)
        fit = fit_spellings(typed, function->name);
    if (!function->module_label || function->is_script || function->long_name)
        return fit;
    g_autofree char *shown = function_shown_name(function);
    enum name_fit as_shown = fit_name(typed, shown);
    return MIN(fit, as_shown);
}

/* Returns the text after "MODULE:" if it names the function's module, or else NULL. */
static const char *skip_module(const struct parse *parse, const struct function *function)
{
    size_t length = strlen(function->module);
    if (strncmp(parse->name, function->module, length) == 0 && parse->name[length] == ':')
        return parse->name + length + 1;
    bool fits =
        parse->module && (strcmp(parse->module, function_shown_module(function)) == 0 ||
                          (function->is_script && ends_in_file(function->file, parse->module)) ||
                          is_shortened_module(parse->module, function));
    return fits ? parse->name + strlen(parse->module) + 1 : NULL;
}

static enum name_fit fit_name_in_module(const struct parse *parse, const struct function *function)
{
    const char *rest = skip_module(parse, function);
    enum name_fit fit = fit_either_name(parse->name, function);
    enum name_fit in_module = rest ? fit_either_name(rest, function) : NAME_NONE;
    return MIN(fit, in_module);
}

/* Accepts the function's file, line or address as well as its current label, so that a pattern made
 * from an older label still matches. A label changes when line numbers arrive, or when another
 * function of the same name leaves the time range. */
static bool fits_place(const struct parse *parse, const struct function *function)
{
    return !parse->place || g_str_has_suffix(function_label(function), parse->place) ||
           (parse->address && parse->address == function->address) ||
           (ends_in_file(function->file, parse->file) &&
            (!parse->line || parse->line == function->line));
}

/* Parameters that are spelled differently fit a little less closely. A function with unknown
 * parameters ranks below every function whose parameters match. */
static unsigned fit_parse(const struct parse *parse, const struct function *function)
{
    enum name_fit name = fit_name_in_module(parse, function);
    if (name == NAME_NONE || !fits_place(parse, function))
        return FIT_NONE;
    if (!parse->signature || g_strcmp0(parse->signature, function->signature) == 0)
        return 3 * name;
    if (!function->signature)
        return FIT_UNKNOWN_PARAMETERS + 3 * name;
    if (signatures_agree(parse->signature, function->signature))
        return 3 * name + 1;
    return signature_fits(parse->signature, function->signature) ? 3 * name + 2 : FIT_NONE;
}

/* Whether the function may be from Fortran, Ada or Pascal, whose compilers change the case of
 * names. Without a file, the name must be all in one case, and be qualified or end as Fortran's. */
static bool ignores_case(const struct function *function)
{
    if (function->file && *function->file)
        return g_regex_match_simple("[.](f|for|ftn|fpp|f[0-9][0-9]|ad[bs]|pas|pp|lpr|dpr|inc)$",
                                    function->file, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return g_regex_match_simple("^(?=[^a-z]*$|[^A-Z]*$).*([.]|::|_$)", function->name, G_REGEX_RAW,
                                0);
}

/* Fortran's symbols have an underscore more than its names. */
static unsigned fit_in_any_case(const char *typed, const struct function *function)
{
    const char *name = function->name;
    size_t length = strlen(typed);
    size_t end = strlen(name) - (g_str_has_suffix(name, "_") && !g_str_has_suffix(typed, "_"));
    if (!length || length > end || g_ascii_strncasecmp(typed, name + end - length, length) != 0 ||
        (length < end && !strchr(":.", name[end - length - 1])) || !ignores_case(function))
        return FIT_NONE;
    return FIT_ANY_CASE + (length < end);
}

unsigned function_query_fit(const struct function_query *query, const struct function *function)
{
    if (query->in_kernel && function->kind == FUNCTION_KERNEL)
        query = query->in_kernel;
    g_autofree char *shown = query->pieces ? function_shown_name(function) : NULL;
    bool was_shortened = shown && fits_shortened(query->pieces, shown);
    unsigned best = was_shortened ? FIT_SHORTENED : FIT_NONE;
    for (size_t i = 0; i < query->count; i++) {
        unsigned fit = fit_parse(&query->parses[i], function);
        best = MIN(best, fit);
    }
    return best == FIT_NONE ? fit_in_any_case(query->parses[0].name, function) : best;
}
