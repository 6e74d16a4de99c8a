#include "client/filter/range-spec.h"

#include <string.h>

#include "common/error.h"

static bool parse_end(const char *text, size_t length, int64_t now_ns, struct time_spec **end,
                      GError **error)
{
    g_autofree char *copy = g_strndup(text, length);
    return !*g_strstrip(copy) || (*end = time_spec_parse(copy, now_ns, error));
}

struct range_spec *range_spec_parse(const char *text, int64_t now_ns, GError **error)
{
    if (strlen(text) > RANGE_SPEC_MAX_BYTES)
        return error_set(error, ERROR_USAGE, "a range has at most %d bytes", RANGE_SPEC_MAX_BYTES);
    g_autoptr(GError) first = NULL;
    for (const char *dots = strstr(text, ".."); dots; dots = strstr(dots + 1, "..")) {
        /* Git's "2h...1h" must not end at ".1h", six minutes ago. */
        if (dots[2] == '.')
            continue;
        scoped(range_spec) spec = g_new0(struct range_spec, 1);
        GError **cause = first ? NULL : &first;
        if (parse_end(text, dots - text, now_ns, &spec->since, cause) &&
            parse_end(dots + 2, strlen(dots + 2), now_ns, &spec->until, cause))
            return g_steal_pointer(&spec);
    }
    if (!first || strstr(text, "..."))
        return error_set(error, ERROR_USAGE, "a range has two dots between its ends: 1h..30m");
    return error_set(error, ERROR_USAGE, "%s", first->message);
}

void range_spec_free(struct range_spec *spec)
{
    if (!spec)
        return;
    time_spec_free(spec->since);
    time_spec_free(spec->until);
    g_free(spec);
}
