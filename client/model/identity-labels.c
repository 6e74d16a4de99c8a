/* Labels functions that share a name, with the shortest suffix that tells them apart. It tries the
 * parameters, the end of the source path, the line, the address, and finally a number.
 * function-query.c can parse each of these suffixes. */
#include <inttypes.h>
#include <string.h>

#include "client/model/identity-group.h"

/* What a function has in common with the other functions that have its name and parameters. */
struct overlap {
    bool is_ambiguous;
    unsigned shared_components; /* the most trailing path components shared with another's file */
    bool line_is_shared;
    bool address_is_shared;
};

static struct function *function_at(const GPtrArray *group, guint index)
{
    return &((struct identity_node *)group->pdata[index])->function;
}

static bool signatures_differ(const GPtrArray *group)
{
    for (guint i = 1; i < group->len; i++)
        if (g_strcmp0(function_at(group, 0)->signature, function_at(group, i)->signature) != 0)
            return true;
    return false;
}

static struct overlap find_overlap(const GPtrArray *group, const struct function *function)
{
    if (group->len > GROUP_COMPARED_MAX)
        return (struct overlap){true, UINT_MAX, true, true};
    struct overlap overlap = {0};
    for (guint i = 0; i < group->len; i++) {
        const struct function *other = function_at(group, i);
        if (other == function ||
            (function->signature && g_strcmp0(function->signature, other->signature) != 0))
            continue;
        unsigned shared = function_files_shared(function->file, other->file);
        overlap.is_ambiguous = true;
        overlap.shared_components = MAX(overlap.shared_components, shared);
        overlap.line_is_shared |= shared && function->line == other->line;
        overlap.address_is_shared |= function->address == other->address;
    }
    return overlap;
}

const char *identity_path_end(const char *path, unsigned skipped)
{
    for (const char *at = path + strlen(path); at > path; at--)
        if (at[-1] == '/' && skipped-- == 0)
            return at;
    return skipped || *path == '/' ? NULL : path;
}

static void append_place(GString *label, const struct function *function, struct overlap overlap,
                         guint number)
{
    const char *file =
        function->file ? identity_path_end(function->file, overlap.shared_components) : NULL;
    if (file)
        g_string_append_printf(label, " (%s)", file);
    else if (function->file && function->line && !overlap.line_is_shared)
        g_string_append_printf(label, " (%s:%u)", identity_path_end(function->file, 0),
                               function->line);
    else if (function->address && !overlap.address_is_shared)
        g_string_append_printf(label, " (0x%" PRIx64 ")", function->address);
    else
        g_string_append_printf(label, " (#%u)", number);
}

void identity_group_label(const GPtrArray *group, GStringChunk *text)
{
    bool show_signatures = signatures_differ(group);
    g_autoptr(GString) label = g_string_new(NULL);
    for (guint i = 0; i < group->len; i++) {
        struct function *function = function_at(group, i);
        struct overlap overlap = find_overlap(group, function);
        g_string_assign(label, function->name);
        if (show_signatures && function->signature)
            g_string_append(label, function->signature);
        if (overlap.is_ambiguous)
            append_place(label, function, overlap, i + 1);
        function->long_name = g_string_chunk_insert(text, label->str);
    }
}
