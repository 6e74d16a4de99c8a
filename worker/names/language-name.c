#include "worker/names/language-name.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "common/stream/dictionary.h"
#include "worker/names/symbol-name.h"

#define DIGITS "0123456789"
#define LOWER_CASE_WORD "abcdefghijklmnopqrstuvwxyz_" DIGITS

#define FORTRAN_PREFIX "__"
#define FORTRAN_SEPARATOR "_MOD_"
#define OCAML_PREFIX "caml"
#define PASCAL_PROGRAM_PREFIX "P$"
#define PASCAL_AFTER_UNIT "$_$"
#define PASCAL_AFTER_TYPE "_$_"
#define PASCAL_BEFORE_NAME "_$$_"
/* The limit on a D symbol's length, were its back references written out. */
#define D_EXPANDED_MAX_BYTES (4u << 20)

/* Drops the separator and the number with which a compiler has made a name unique. */
static void drop_number(char *name, char separator)
{
    char *last = strrchr(name, separator);
    if (last && last > name && last[1] && !last[1 + strspn(last + 1, DIGITS)])
        *last = '\0';
}

bool language_name_is_in_fortran_module(const char *symbol)
{
    if (!g_str_has_prefix(symbol, FORTRAN_PREFIX))
        return false;
    const char *module = symbol + strlen(FORTRAN_PREFIX);
    const char *separator = strstr(module, FORTRAN_SEPARATOR);
    /* A submodule is "parent.child". */
    return separator && g_ascii_islower(*module) && separator[strlen(FORTRAN_SEPARATOR)] &&
           module + strspn(module, LOWER_CASE_WORD ".") > separator;
}

/* A procedure outside any module is "relax_", and one inside another procedure is "relax.0". */
static char *decode_fortran(char *stem)
{
    if (language_name_is_in_fortran_module(stem)) {
        char *separator = strstr(stem, FORTRAN_SEPARATOR);
        *separator = '\0';
        return g_strconcat(stem + strlen(FORTRAN_PREFIX),
                           "::", separator + strlen(FORTRAN_SEPARATOR), NULL);
    }
    if (!g_ascii_islower(*stem))
        return NULL;
    size_t length = strspn(stem, LOWER_CASE_WORD);
    if (!stem[length] && stem[length - 1] == '_')
        return g_strndup(stem, length - 1);
    drop_number(stem, '.');
    return stem[length] ? NULL : g_strdup(stem);
}

static char *decode_ada(char *stem)
{
    drop_number(stem, '.');
    /* libiberty has room for one code such as "SO" or "DF", which are "'Output" and ".Finalize". */
    const char *code = strpbrk(stem, "SD");
    if (!code || !strpbrk(code + 1, "SD")) {
        g_autofree char *name = ada_demangle(stem, DMGL_NO_OPTS);
        if (name && *name != '<')
            return g_steal_pointer(&name);
    }
    /* libiberty refuses what the compiler has added, such as the body of a task. */
    if (!g_ascii_islower(*stem) || strstr(stem, "___"))
        return NULL;
    GString *name = g_string_new(stem);
    g_string_replace(name, "__", ".", 0);
    return g_string_free(name, FALSE);
}

/* The module ends in "__" up to OCaml 5.0, and later in "." or, on some systems, "$". In every
 * version, "__" also joins a library's name to the names of its modules. */
size_t language_name_ocaml_prefix_length(const char *symbol)
{
    if (!g_str_has_prefix(symbol, OCAML_PREFIX) || !g_ascii_isupper(symbol[strlen(OCAML_PREFIX)]))
        return 0;
    const char *end = symbol + strcspn(symbol, ".$");
    const char *separator = NULL;
    for (const char *at = symbol; *end != '.' && (at = strstr(at, "__")) && at < end; at += 2)
        separator = g_ascii_isupper(at[2]) ? NULL : separator ?: at;
    /* A functor's name is capitalized, as a module's is. */
    if (!separator && !*end)
        separator = g_strrstr(symbol, "__");
    const char *name = separator ? separator + 2 : *end ? end + 1 : end;
    return *name ? name - symbol : 0;
}

static char *decode_ocaml(char *stem)
{
    size_t length = language_name_ocaml_prefix_length(stem);
    if (!length)
        return NULL;
    GString *name = g_string_new(stem + strlen(OCAML_PREFIX));
    g_string_truncate(name, length - strlen(OCAML_PREFIX) - (stem[length - 1] == '_' ? 2 : 1));
    g_string_replace(name, "__", ".", 0);
    g_string_append_c(name, '.');

    drop_number(stem + length, '_');
    /* An operator's characters are in hexadecimal. */
    const char *escape = stem[length - 1] == '$' ? "$$" : "$";
    for (const char *at = stem + length; *at; at++) {
        const char *code = g_str_has_prefix(at, escape) ? at + strlen(escape) : "";
        if (g_ascii_isxdigit(code[0]) && code[0] != '0' && g_ascii_isxdigit(code[1])) {
            g_string_append_c(name,
                              16 * g_ascii_xdigit_value(code[0]) + g_ascii_xdigit_value(code[1]));
            at = code + 1;
        } else {
            g_string_append_c(name, *at);
        }
    }
    return g_string_free(name, FALSE);
}

/* `types` is "$A$B$$RESULT", or a checksum if that would be long. */
static char *pascal_signature(char *types)
{
    char *result = strstr(types, "$$");
    if (result)
        *result = '\0';
    if (g_ascii_strncasecmp(types, "$crc", strlen("$crc")) == 0)
        return NULL;
    g_autoptr(GString) list = g_string_new(*types ? types + 1 : "");
    g_string_replace(list, "$", ", ", 0);
    return g_strconcat("(", list->str, ")", NULL);
}

/* Free Pascal writes UNIT$_$TYPE_$_OUTER$PARAMETERS_$$_NAME$PARAMETERS$$RESULT. */
static struct language_name decode_pascal(char *stem)
{
    char *name = strstr(stem, PASCAL_BEFORE_NAME);
    if (!name || !g_ascii_isupper(*stem) || !name[strlen(PASCAL_BEFORE_NAME)])
        return (struct language_name){0};
    *name = '\0';
    name += strlen(PASCAL_BEFORE_NAME);

    const char *unit = stem;
    if (g_str_has_prefix(unit, PASCAL_PROGRAM_PREFIX) &&
        !g_str_has_prefix(unit + 1, PASCAL_AFTER_UNIT))
        unit += strlen(PASCAL_PROGRAM_PREFIX);
    GString *text = g_string_new_len(unit, (gssize)strcspn(unit, "$"));
    const char *inside = strstr(unit, PASCAL_AFTER_UNIT);
    g_auto(GStrv) scopes =
        g_strsplit(inside ? inside + strlen(PASCAL_AFTER_UNIT) : "", PASCAL_AFTER_TYPE, -1);
    for (char **scope = scopes; *scope; scope++)
        if (**scope && **scope != '$')
            g_string_append_printf(text, ".%.*s", (int)strcspn(*scope, "$"), *scope);

    /* An operator's name starts with "$". */
    size_t length = 1 + strcspn(name + 1, "$");
    g_string_append_printf(text, ".%.*s", (int)length, name);
    return (struct language_name){g_string_free(text, FALSE), pascal_signature(name + length)};
}

/* Back references let a short symbol expand exponentially, and libiberty's demangler for D cannot
 * be stopped. A reference is "Q" and a distance in base 26. It repeats either an identifier, which
 * starts with its length, or a type, which ends before the reference. */
static bool may_expand_too_far(const char *symbol)
{
    size_t length = strlen(symbol);
    g_autofree uint32_t *before = g_new0(uint32_t, length + 1); /* the expanded length so far */
    for (size_t i = 0; i < length && before[i] <= D_EXPANDED_MAX_BYTES; i++) {
        before[i + 1] = before[i] + 1;
        if (symbol[i] != 'Q')
            continue;
        size_t distance = 0;
        const char *digit = symbol + i + 1;
        for (; g_ascii_isupper(*digit) && distance <= i; digit++)
            distance = 26 * (distance + *digit - 'A');
        distance += g_ascii_islower(*digit) ? (size_t)(*digit - 'a') : length;
        if (distance <= i)
            before[i + 1] += g_ascii_isdigit(symbol[i - distance])
                                 ? MIN(g_ascii_strtoull(symbol + i - distance, NULL, 10), length)
                                 : before[i] - before[i - distance];
    }
    return !before[length] || before[length] > D_EXPANDED_MAX_BYTES;
}

static char *demangle_d(char *stem)
{
    if (!g_str_has_prefix(stem, "_D") || may_expand_too_far(stem))
        return NULL;
    char *name = dlang_demangle(stem, DMGL_NO_OPTS);
    if (name || !strstr(stem, "NkM"))
        return name;
    /* libiberty knows a parameter that is `scope return`, but not one that is `return scope`. */
    g_autoptr(GString) older = g_string_new(stem);
    g_string_replace(older, "NkM", "MNk", 0);
    return dlang_demangle(older->str, DMGL_NO_OPTS);
}

static struct language_name decode_d(char *stem)
{
    drop_number(stem, '.');
    char *name = demangle_d(stem);
    /* The parameters are in the last parentheses, and only qualifiers follow them. */
    char *at = name ? strrchr(name, ')') : NULL;
    if (!at || (at[1] && at[1] != ' '))
        return (struct language_name){name, NULL};
    for (int depth = 1; depth && at > name;) {
        at--;
        depth += (*at == ')') - (*at == '(');
    }
    if (at == name || at[-1] == '!')
        return (struct language_name){name, NULL};
    char *signature = g_strdup(at);
    *at = '\0';
    return (struct language_name){name, signature};
}

static struct language_name decode(char *stem, enum source_language language)
{
    switch (language) {
    case SOURCE_C:
        return (struct language_name){0};
    case SOURCE_FORTRAN:
        return (struct language_name){decode_fortran(stem), NULL};
    case SOURCE_ADA:
        return (struct language_name){decode_ada(stem), NULL};
    case SOURCE_OCAML:
        return (struct language_name){decode_ocaml(stem), NULL};
    default:
        return *stem == '_' ? decode_d(stem) : decode_pascal(stem);
    }
}

static void limit_length(char *text)
{
    if (text && strlen(text) > STRING_MAX_BYTES)
        text[STRING_MAX_BYTES] = '\0';
}

struct language_name language_name_decode(const char *symbol, enum source_language language)
{
    g_autofree char *stem = symbol_name_stem(symbol);
    if (strlen(stem) > MANGLED_MAX_BYTES)
        return (struct language_name){0};
    struct language_name decoded = decode(stem, language);
    limit_length(decoded.name);
    limit_length(decoded.signature);
    return decoded;
}

void language_name_clear(struct language_name *decoded)
{
    g_clear_pointer(&decoded->name, g_free);
    g_clear_pointer(&decoded->signature, g_free);
}
