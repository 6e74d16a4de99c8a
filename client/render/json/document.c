#include "client/render/json/document.h"

#include <inttypes.h>
#include <json.h>

#include "client/render/text/terminal.h"

struct document {
    FILE *file;
    const struct view *view;
    char **identities; /* by function: its name and module, once they have been quoted */
};

char *document_quote(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_object *string = json_object_new_string(valid);
    GString *quoted = g_string_new(NULL);
    /* JSON allows C1 controls and direction overrides, which a terminal would obey. */
    for (const char *at = json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE);
         *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character <= 0xffff && terminal_is_unsafe(character))
            g_string_append_printf(quoted, "\\u%04x", character);
        else
            g_string_append_unichar(quoted, character);
    }
    json_object_put(string);
    return g_string_free(quoted, FALSE);
}

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

void document_write_summary(FILE *file, const struct view *view, const char *origin)
{
    const struct summary *summary = &view->summary;
    const struct profile *profile = view->profile;
    g_autofree char *quoted_origin = document_quote(origin);
    g_autofree char *quoted_host = document_quote(profile->host ?: "");
    int64_t gap_ns = 0;
    for (int cause = 0; cause < GAP_CAUSE_COUNT; cause++)
        gap_ns +=
            MIN(summary->gaps_ns[cause], view->range.until_ns - view->range.since_ns - gap_ns);

    fprintf(file, "{\"samples\":%" PRIu64, summary->samples);
    fprintf(file, ",\"cpu_ns\":%" PRId64, summary->cpu_ns);
    fprintf(file, ",\"off_cpu_ns\":%" PRId64, summary->off_cpu_ns);
    fprintf(file, ",\"incomplete\":%" PRIu64, summary->incomplete);
    fprintf(file, ",\"lost\":%" PRIu64, summary->lost);
    fprintf(file, ",\"own_processes_only\":%s", boolean(profile->own_processes_only));
    fprintf(file, ",\"origin\":%s,\"host\":%s", quoted_origin, quoted_host);
    fprintf(file, ",\"since_ns\":%" PRId64, view->range.since_ns);
    fprintf(file, ",\"until_ns\":%" PRId64, view->range.until_ns);
    fprintf(file, ",\"gap_ns\":%" PRId64, gap_ns);
    fprintf(file, ",\"suspended_samples\":%" PRIu64, summary->suspended_samples);
    fprintf(file, ",\"suspended_ns\":%" PRId64, summary->suspended_ns);
    fprintf(file, ",\"unnamed_locations\":%" PRIu32, profile->unnamed_locations);
    fprintf(file, ",\"cut_short\":%s,\"losses\":{", boolean(!profile->ended));
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        fprintf(file, "%s\"%s\":%" PRIu64, cause ? "," : "", loss_cause_name(cause),
                summary->losses[cause]);
    fputs("}}", file);
}

struct document *document_begin(FILE *file, const struct view *view, const char *origin)
{
    struct document *document = g_new(struct document, 1);
    document->file = file;
    document->view = view;
    document->identities = g_new0(char *, (size_t)view_function_count(view) + 1);
    fputs("{\"summary\":", file);
    document_write_summary(file, view, origin);
    return document;
}

void document_end(struct document *document)
{
    fputs("}\n", document->file);
    for (uint32_t id = view_function_count(document->view); id > 0; id--)
        g_free(document->identities[id]);
    g_free(document->identities);
    g_free(document);
}

/* A tree has millions of these, none negative, and printf takes several times as long. */
static void write_time(FILE *file, const char *key, int64_t time_ns)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + time_ns % 10);
        time_ns /= 10;
    } while (time_ns);
    fputs_unlocked(key, file);
    fwrite_unlocked(digits + first, 1, sizeof digits - first, file);
}

void document_write_function(struct document *document, uint32_t function, int64_t self_ns,
                             int64_t total_ns, int64_t off_cpu_ns)
{
    char **identity = &document->identities[function];
    if (!*identity) {
        g_autofree char *name = document_quote(view_function(document->view, function)->name);
        g_autofree char *module = document_quote(view_function(document->view, function)->module);
        *identity = g_strdup_printf("\"name\":%s,\"module\":%s", name, module);
    }
    fputs(*identity, document->file);
    write_time(document->file, ",\"self_ns\":", self_ns);
    write_time(document->file, ",\"total_ns\":", total_ns);
    if (document->view->summary.off_cpu_ns || document->view->profile->wall)
        write_time(document->file, ",\"off_cpu_ns\":", off_cpu_ns);
}
