#include "worker/names/dwarf-signature.h"

#include <dwarf.h>
#include <glib.h>
#include <string.h>

#include "common/stream/dictionary.h"
#include "worker/names/die.h"

/* This limit ends the search if damaged types refer to each other in a cycle. */
#define TYPE_MAX_DEPTH 32

static bool is_cpp(Dwarf_Die *die)
{
    unsigned language = die_language(die);
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

/* Returns NULL for void, and for a type that is in a missing file or unit. `type` and `die` may be
 * the same pointer. */
static Dwarf_Die *type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return die_follow(die_attribute(die, DW_AT_type, &attribute), type);
}

static bool append_type_name(GString *text, const char *name)
{
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"long unsigned int", "unsigned long"},
        {"long long int", "long long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    if (!name)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            name = spellings[i][1];
    if (g_str_has_prefix(name, "basic_string<char,"))
        name = "std::string";
    size_t length = strcspn(name, "<");
    g_string_append_len(text, name, (gssize)length);
    return length > 0;
}

/* `alias` is the nearest typedef's name, which is used for an unnamed struct. A qualifier is
 * printed only if `behind_pointer`, because `const int` and `int` are the same parameter type. */
static bool append_type(GString *text, Dwarf_Die *type, const char *alias, bool behind_pointer,
                        unsigned depth)
{
    if (!type)
        return append_type_name(text, "void");
    if (depth == TYPE_MAX_DEPTH)
        return false;

    const char *suffix = "";
    switch (dwarf_tag(type)) {
    case DW_TAG_base_type:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        return append_type_name(text, die_string(type, DW_AT_name) ?: alias);
    case DW_TAG_typedef:
        alias = die_string(type, DW_AT_name);
        break;
    case DW_TAG_restrict_type:
        break;
    case DW_TAG_const_type:
        suffix = behind_pointer ? " const" : "";
        break;
    case DW_TAG_volatile_type:
        suffix = behind_pointer ? " volatile" : "";
        break;
    case DW_TAG_pointer_type:
        suffix = "*";
        break;
    case DW_TAG_reference_type:
        suffix = "&";
        break;
    case DW_TAG_rvalue_reference_type:
        suffix = "&&";
        break;
    default:
        return false;
    }
    Dwarf_Die inner;
    Dwarf_Die *target = type_of(type, &inner);
    if ((!target && dwarf_hasattr(type, DW_AT_type)) ||
        !append_type(text, target, *suffix ? NULL : alias, behind_pointer || *suffix, depth + 1))
        return false;
    g_string_append(text, suffix);
    return true;
}

static bool points_to_const(Dwarf_Die *parameter)
{
    Dwarf_Die type = *parameter;
    for (int i = 0; i < TYPE_MAX_DEPTH && type_of(&type, &type); i++)
        if (dwarf_tag(&type) == DW_TAG_pointer_type)
            return type_of(&type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
    return false;
}

char *dwarf_signature_of(Dwarf_Die *declaration)
{
    if (!is_cpp(declaration))
        return NULL;
    g_autoptr(GString) text = g_string_new("(");
    bool is_const = false;
    Dwarf_Die child;
    for (int end = dwarf_child(declaration, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        const char *separator = text->len > 1 ? ", " : "";
        Dwarf_Die type;
        if (tag == DW_TAG_GNU_formal_parameter_pack || text->len >= STRING_MAX_BYTES)
            return NULL;
        if (tag == DW_TAG_unspecified_parameters && !g_str_has_suffix(text->str, "..."))
            g_string_append_printf(text, "%s...", separator);
        if (tag != DW_TAG_formal_parameter)
            continue;
        if (dwarf_hasattr(&child, DW_AT_artificial))
            is_const |= points_to_const(&child);
        else if (!type_of(&child, &type) ||
                 !append_type(g_string_append(text, separator), &type, NULL, false, 0))
            return NULL;
    }
    g_string_append(text, is_const ? ") const" : ")");
    if (dwarf_hasattr(declaration, DW_AT_reference))
        g_string_append(text, " &");
    if (dwarf_hasattr(declaration, DW_AT_rvalue_reference))
        g_string_append(text, " &&");
    return g_strndup(text->str, MIN(text->len, STRING_MAX_BYTES));
}
