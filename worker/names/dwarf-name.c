#include "worker/names/dwarf-name.h"

#include <dwarf.h>

#include "worker/names/dwarf-signature.h"
#include "worker/names/symbol-name.h"

/* This limit ends the search if damaged entries refer to each other in a cycle. */
#define SCOPES_MAX 64

/* C functions can have linkage names too, but those are internal aliases, and are ignored. */
static const char *mangled_name(Dwarf_Die *die)
{
    const char *name =
        die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);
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

char *dwarf_name_of(struct unit_table *units, struct dwarf_unit *unit, Dwarf_Die *function)
{
    char *demangled = demangled_name(function);
    if (demangled || !die_string(function, DW_AT_name))
        return demangled;

    /* GCC gives no linkage name to a function that is private to a file, so its scopes are
     * collected here. */
    g_autoptr(GString) name = g_string_new(die_string(function, DW_AT_name));
    Dwarf_Die scope = *function;
    for (int i = 0; i < SCOPES_MAX; i++) {
        Dwarf_Die declaration = declaration_of(scope);
        struct dwarf_unit *home = unit_table_get(units, declaration.cu, unit);
        if (!home || !dwarf_unit_scope(home, &declaration, &scope))
            break;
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
    Dwarf_Die declaration = declaration_of(*function);
    return dwarf_signature_of(&declaration);
}
