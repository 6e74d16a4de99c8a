#include "worker/names/dwarf-name.h"

#include <dwarf.h>

#include "worker/names/dwarf-signature.h"
#include "worker/names/symbol-name.h"

/* This limit ends the search if damaged entries refer to each other in a cycle. */
#define SCOPES_MAX 64

static const char *linkage_name(Dwarf_Die *die)
{
    return die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);
}

/* C functions can have linkage names too, but those are internal aliases, and are ignored. */
static const char *mangled_name(Dwarf_Die *die)
{
    const char *name = linkage_name(die);
    return name && symbol_name_is_mangled(name) ? name : NULL;
}

static char *demangled_name(Dwarf_Die *die)
{
    const char *mangled = mangled_name(die);
    return mangled ? symbol_name_readable(mangled) : NULL;
}

/* Only a function's declaration is nested in its namespace or class. The definition can be
 * anywhere. */
static Dwarf_Die declaration_of(Dwarf_Die die)
{
    Dwarf_Die origin;
    for (int i = 0; i < DIE_REFERENCES_MAX && die_origin(&die, &origin); i++)
        die = origin;
    return die;
}

static void prepend_scope(GString *name, Dwarf_Die *scope, const char *scope_name)
{
    if (!scope_name && dwarf_tag(scope) == DW_TAG_namespace)
        scope_name = "(anonymous namespace)";
    else if (!scope_name)
        scope_name = g_str_has_prefix(name->str, "operator()") ? "{lambda}" : "{unnamed type}";
    g_string_prepend(name, "::");
    g_string_prepend(name, scope_name);
}

enum source_language dwarf_name_language(Dwarf_Die *function)
{
    /* After link-time optimization, only the declaration's unit has the true language. A unit that
     * dwz has made has none. */
    Dwarf_Die declaration = declaration_of(*function);
    switch (die_language(&declaration) ?: die_language(function)) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case DW_LANG_C_plus_plus:
    case DW_LANG_C_plus_plus_03:
    case DW_LANG_C_plus_plus_11:
    case DW_LANG_C_plus_plus_14:
        return SOURCE_C;
    case DW_LANG_Fortran77:
    case DW_LANG_Fortran90:
    case DW_LANG_Fortran95:
    case DW_LANG_Fortran03:
    case DW_LANG_Fortran08:
        return SOURCE_FORTRAN;
    case DW_LANG_Ada83:
    case DW_LANG_Ada95:
        return SOURCE_ADA;
    case DW_LANG_D:
        return SOURCE_D;
    default:
        return SOURCE_UNKNOWN;
    }
}

static bool find_scope(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die *die,
                       Dwarf_Die *scope)
{
    Dwarf_Die declaration = declaration_of(*die);
    struct dwarf_unit *home = unit_table_get(units, declaration.cu, unit);
    return home && dwarf_unit_scope(home, &declaration, scope);
}

/* Prepends the scopes of a private function of Fortran or D, as far as its symbol has them. */
static void qualify(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die scope,
                    enum source_language language, GString *name)
{
    for (int i = 0; i < SCOPES_MAX && find_scope(units, unit, &scope, &scope); i++) {
        if (language == SOURCE_FORTRAN && dwarf_tag(&scope) != DW_TAG_module)
            return;
        scoped_language_name outer = language_name_decode(linkage_name(&scope) ?: "", language);
        const char *scope_name = outer.name ?: die_string(&scope, DW_AT_name);
        if (!scope_name)
            continue;
        g_string_prepend(name, language == SOURCE_FORTRAN ? "::" : ".");
        g_string_prepend(name, outer.signature ?: "");
        g_string_prepend(name, scope_name);
        if (outer.name)
            return;
    }
}

/* For Fortran, Ada and D. The name is made from the symbol where DWARF has that, so that it is the
 * same without DWARF. Ada's plain names are encoded as its symbols are. */
static char *decoded_name(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die *function,
                          enum source_language language)
{
    const char *symbol = linkage_name(function) ?: die_string(function, DW_AT_name);
    if (!symbol)
        return NULL;
    Dwarf_Attribute attribute;
    g_autoptr(GString) name = g_string_new(symbol);
    if (linkage_name(function) || language == SOURCE_ADA ||
        die_attribute(function, DW_AT_external, &attribute)) {
        scoped_language_name decoded = language_name_decode(symbol, language);
        g_string_assign(name, decoded.name ?: symbol);
    } else {
        qualify(units, unit, *function, language, name);
    }
    return g_strndup(name->str, MIN(name->len, STRING_MAX_BYTES));
}

char *dwarf_name_of(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die *function)
{
    char *demangled = demangled_name(function);
    if (demangled)
        return demangled;
    enum source_language language = dwarf_name_language(function);
    if (language != SOURCE_C && language != SOURCE_UNKNOWN)
        return decoded_name(units, unit, function, language);
    if (!die_string(function, DW_AT_name))
        return NULL;

    /* GCC gives no linkage name to a function that is private to a file, so its scopes are
     * collected here. */
    g_autoptr(GString) name = g_string_new(die_string(function, DW_AT_name));
    Dwarf_Die scope = *function;
    for (int i = 0; i < SCOPES_MAX && find_scope(units, unit, &scope, &scope); i++) {
        if (dwarf_tag(&scope) == DW_TAG_lexical_block)
            continue;
        g_autofree char *qualified = demangled_name(&scope);
        prepend_scope(name, &scope, qualified ? qualified : die_string(&scope, DW_AT_name));
        if (qualified)
            break;
    }
    return g_strndup(name->str, MIN(name->len, STRING_MAX_BYTES));
}

char *dwarf_name_signature(Dwarf_Die *function, const char *name)
{
    const char *mangled = mangled_name(function);
    if (mangled)
        return symbol_name_signature(mangled, name);
    if (dwarf_name_language(function) == SOURCE_D) {
        scoped_language_name decoded = language_name_decode(linkage_name(function) ?: "", SOURCE_D);
        return g_steal_pointer(&decoded.signature);
    }
    Dwarf_Die declaration = declaration_of(*function);
    return dwarf_signature_of(&declaration);
}
