/* Finds which occurrences of a name within one build are copies of the same function. */
#include <string.h>

#include "client/filter/signature.h"
#include "client/model/identity-group.h"
#include "common/compare.h"

static const struct function *function_at(const void *element)
{
    return &(*(struct identity_node *const *)element)->function;
}

/* Whether the name is a Rust path such as "a::b", which identifies one function unless it names a
 * closure. Addresses cannot tell such functions apart, because each instance of a generic function
 * has its own. */
static bool has_unique_path(const struct function *function)
{
    return !function->signature && strstr(function->name, "::") &&
           !strstr(function->name, "{closure");
}

/* join_equals() takes a test and a comparison, such as has_address() and compare_addresses().
 * Occurrences that pass the test and compare equal are certainly the same function. */

static bool has_address(const struct function *function)
{
    return function->address;
}

static int compare_addresses(const void *left, const void *right)
{
    return ORDER(function_at(left)->address, function_at(right)->address);
}

static bool is_unique_by_name(const struct function *function)
{
    return function->is_public || g_strcmp0(function_language(function), "go") == 0 ||
           (!function->line && !function->address);
}

static int compare_signatures(const void *left, const void *right)
{
    return g_strcmp0(function_at(left)->signature, function_at(right)->signature);
}

static bool has_line(const struct function *function)
{
    return function->line;
}

/* Headers are compared by base name, because each source file may include a header by a different
 * path. */
static const char *file_key(const struct function *function)
{
    const char *slash = function_is_in_header(function) ? strrchr(function->file, '/') : NULL;
    return slash ? slash + 1 : function->file;
}

static int compare_places(const struct function *left, const struct function *right)
{
    return ORDER(left->line, right->line) ?: g_strcmp0(file_key(left), file_key(right));
}

static int compare_definitions(const void *left, const void *right)
{
    return compare_places(function_at(left), function_at(right)) ?: compare_signatures(left, right);
}

static void join_equals(GPtrArray *group, bool (*applies)(const struct function *),
                        GCompareFunc compare)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (guint i = 0; i < group->len; i++)
        if (applies(function_at(&group->pdata[i])))
            g_ptr_array_add(chosen, group->pdata[i]);
    g_ptr_array_sort(chosen, compare);
    for (guint first = 0, i = 1; i < chosen->len; i++) {
        if (compare(&chosen->pdata[first], &chosen->pdata[i]) == 0)
            identity_node_join(chosen->pdata[first], chosen->pdata[i]);
        else
            first = i;
    }
    identity_group_keep_roots(group);
}

/* True if `partial`, which lacks an address, a line or a signature, could be the function
 * `other`. */
static bool may_be_same(const struct function *partial, const struct function *other)
{
    if (!other->line || !signatures_agree(partial->signature, other->signature))
        return false;
    if (partial->line)
        return (!partial->address || !partial->signature) && compare_places(partial, other) == 0;
    if (!partial->address || function_is_in_header(other))
        return true;
    return !other->address && (!partial->file || function_files_shared(partial->file, other->file));
}

/* True if `symbol`, which has no line number, could be a copy of `other`, which a header defines.
 * Their files need not match, because a symbol table names the file that was compiled. */
static bool may_be_copy_from_header(const struct function *symbol, const struct function *other)
{
    return !symbol->line && function_is_in_header(other) && may_be_same(symbol, other);
}

/* Merges each function into the one other function that it `fits`, if there is exactly one. */
static void join_partial(GPtrArray *group,
                         bool (*fits)(const struct function *partial, const struct function *other))
{
    if (group->len > GROUP_COMPARED_MAX)
        return;
    for (guint i = 0; i < group->len; i++) {
        struct identity_node *partial = group->pdata[i];
        struct identity_node *found = NULL;
        guint count = 0;
        for (guint j = 0; j < group->len; j++) {
            struct identity_node *other = group->pdata[j];
            if (j != i && !other->parent && fits(&partial->function, &other->function)) {
                found = other;
                count++;
            }
        }
        if (count == 1)
            identity_node_join(found, partial);
    }
    identity_group_keep_roots(group);
}

void identity_group_join_copies(GPtrArray *group)
{
    join_equals(group, has_address, compare_addresses);
    for (guint i = 0; i < group->len; i++) {
        struct function *function = &((struct identity_node *)group->pdata[i])->function;
        if (!function->line && has_unique_path(function))
            function->address = 0;
    }
    join_equals(group, has_line, compare_definitions);
    join_equals(group, is_unique_by_name, compare_signatures);
    join_partial(group, may_be_same);
}

void identity_group_join_header_copies(GPtrArray *group)
{
    join_partial(group, may_be_copy_from_header);
}
