#include "worker/names/symbol-name.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

#include "common/stream/dictionary.h"

#define STD_STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"

/* These suffixes mark parts and specialized copies of one function, and the versions that
 * target_clones makes. */
static const char *const copy_suffixes[] = {
    "cold",   "part",       "isra",    "constprop", "clone",  "specialized",
    "__part", "localalias", "default", "ifunc",     "avx*",   "sse*",
    "ssse3",  "arch_*",     "fma*",    "bmi*",      "popcnt", NULL,
};

/* These suffixes distinguish different static functions that have the same name. */
static const char *const unique_suffixes[] = {"llvm", "lto_priv", "__uniq", NULL};

static bool is_listed(const char *word, size_t length, const char *const *list)
{
    for (; *list; list++) {
        size_t fixed = strcspn(*list, "*");
        if (((*list)[fixed] ? length >= fixed : length == fixed) && memcmp(word, *list, fixed) == 0)
            return true;
    }
    return false;
}

/* OCaml 5 puts a dot before a function's name, which may begin like a suffix: "camlFoo.fmap_12". */
static bool looks_like_ocaml(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "caml") || !g_ascii_isupper(symbol[strlen("caml")]))
        return false;
    const char *number = strrchr(symbol, '_');
    return number && number[1] && !number[1 + strspn(number + 1, "0123456789")];
}

/* Drops each trailing ".word" and ".word.123" whose word is listed. */
static size_t without_suffixes(const char *symbol, size_t length, const char *const *list)
{
    if (looks_like_ocaml(symbol))
        return length;
    for (size_t end = length;;) {
        const char *dot = memrchr(symbol, '.', end);
        if (!dot || dot == symbol)
            return length;
        size_t word_length = symbol + end - (dot + 1);
        end = dot - symbol;
        if (is_listed(dot + 1, word_length, list))
            length = end;
        else if (strspn(dot + 1, "0123456789") < word_length)
            return length;
    }
}

size_t symbol_name_stem_length(const char *symbol)
{
    return without_suffixes(symbol, strcspn(symbol, "@"), copy_suffixes);
}

bool symbol_name_was_private(const char *symbol)
{
    size_t length = symbol_name_stem_length(symbol);
    return without_suffixes(symbol, length, unique_suffixes) < length;
}

const char *symbol_name_unprefixed(const char *symbol)
{
    return g_str_has_prefix(symbol, "__GI_") ? symbol + strlen("__GI_") : symbol;
}

bool symbol_name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/* "L" before a name's length marks a static function, and "$_" is a lambda of clang's. */
bool symbol_name_is_external_cpp(const char *symbol)
{
    if (!g_str_has_prefix(symbol, "_Z") || strstr(symbol, "_GLOBAL__N_") || strstr(symbol, "$_"))
        return false;
    for (const char *at = symbol; (at = strchr(at, 'L')); at++)
        if (g_ascii_isdigit(at[1]))
            return false;
    return true;
}

struct demangling {
    GString *text;
    jmp_buf full;
};

/* Stops the demangler with longjmp() once the text is long enough, as a callback has no other way
 * to stop it. Back references let a short name expand exponentially. */
static void append_piece(const char *piece, size_t length, void *context)
{
    struct demangling *demangling = context;
    g_string_append_len(demangling->text, piece, length);
    if (demangling->text->len >= STRING_MAX_BYTES)
        longjmp(demangling->full, 1);
}

static bool run_demanglers(const char *symbol, int options, GString *text)
{
    struct demangling demangling = {.text = text};
    if (setjmp(demangling.full))
        return true;

    /* Rust is tried first, because its legacy names are also valid C++ names. */
    if (rust_demangle_callback(symbol, DMGL_NO_OPTS, append_piece, &demangling))
        return true;
    g_string_truncate(text, 0);
    /* Without DMGL_NO_RECURSE_LIMIT, libiberty refuses every name of more than 1 KB. */
    return cplus_demangle_v3_callback(symbol, options | DMGL_NO_RECURSE_LIMIT, append_piece,
                                      &demangling);
}

char *symbol_name_stem(const char *symbol)
{
    symbol = symbol_name_unprefixed(symbol);
    size_t length = symbol_name_stem_length(symbol);
    length = without_suffixes(symbol, length, unique_suffixes);
    length = without_suffixes(symbol, length, copy_suffixes);
    return g_strndup(symbol, MIN(length, STRING_MAX_BYTES));
}

static GString *demangle(const char *stem, int options)
{
    g_autoptr(GString) text = g_string_new("");
    if (!symbol_name_is_mangled(stem) || strlen(stem) > MANGLED_MAX_BYTES ||
        !run_demanglers(stem, options, text))
        return NULL;
    g_string_replace(text, "[abi:cxx11]", "", 0);
    return g_steal_pointer(&text);
}

char *symbol_name_readable(const char *symbol)
{
    g_autofree char *stem = symbol_name_stem(symbol);
    g_autoptr(GString) text = demangle(stem, DMGL_NO_OPTS);
    return text ? g_strndup(text->str, MIN(text->len, STRING_MAX_BYTES)) : g_steal_pointer(&stem);
}

char *symbol_name_signature(const char *symbol, const char *readable)
{
    g_autofree char *stem = symbol_name_stem(symbol);
    g_autoptr(GString) text = demangle(stem, DMGL_PARAMS | DMGL_RET_DROP);
    size_t name_length = strlen(readable);
    if (!text || !g_str_has_prefix(text->str, readable) || text->str[name_length] != '(')
        return NULL;
    g_string_erase(text, 0, (gssize)name_length);
    g_string_replace(text, STD_STRING " >", "std::string>", 0);
    g_string_replace(text, STD_STRING, "std::string", 0);
    return g_strndup(text->str, MIN(text->len, STRING_MAX_BYTES));
}
