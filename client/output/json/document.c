#include "client/output/json/document.h"

#include <inttypes.h>
#include <json.h>

#include "client/present/escape.h"

struct document {
    FILE *file;
    const struct view *view;
    char **identities; /* by function: document_identity(), once it is needed */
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
        if (character <= 0xffff && escape_is_needed(character))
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

static void write_patterns(FILE *file, const struct view *view)
{
    fputs(",\"patterns\":[", file);
    for (guint i = 0; i < view->patterns->len; i++) {
        const struct pattern *pattern = view->patterns->pdata[i];
        g_autofree char *text = document_quote(pattern->text);
        fprintf(file, "%s{\"filter\":\"%s\",\"pattern\":%s", i ? "," : "",
                pattern_effect_name(pattern->effect), text);
        if (pattern->colour)
            fprintf(file, ",\"highlight\":\"%s\"", colour_name(pattern->colour));
        fprintf(file, ",\"matched\":%s,\"shown_ns\":%" PRId64 "}",
                boolean(view->tallies[i].matched), view->tallies[i].shown_ns);
    }
    fputc(']', file);
}

void document_write_summary(FILE *file, const struct view *view, const char *origin)
{
    static const char *const extents[EXTENT_COUNT] = {"null", "\"run\"", "\"stretch\""};
    const struct summary *summary = &view->summary;
    const struct profile *profile = view->profile;
    g_autofree char *quoted_origin = document_quote(origin);
    g_autofree char *quoted_host = document_quote(profile->host ?: "");
    int64_t gap_ns = view->range.until_ns - view->range.since_ns - summary->data_ns;

    fprintf(file, "{\"samples\":%" PRIu64, summary->samples);
    fprintf(file, ",\"cpu_ns\":%" PRId64, summary->cpu_ns);
    fprintf(file, ",\"off_cpu_ns\":%" PRId64, summary->off_cpu_ns);
    fprintf(file, ",\"stolen_ns\":%" PRId64, summary->stolen_ns);
    fprintf(file, ",\"incomplete\":%" PRIu64, summary->incomplete);
    fprintf(file, ",\"lost\":%" PRIu64, summary->lost);
    fprintf(file, ",\"own_processes_only\":%s", boolean(profile->own_processes_only));
    fprintf(file, ",\"origin\":%s,\"host\":%s", quoted_origin, quoted_host);
    fprintf(file, ",\"since_ns\":%" PRId64, view->range.since_ns);
    fprintf(file, ",\"until_ns\":%" PRId64, view->range.until_ns);
    fprintf(file, ",\"gap_ns\":%" PRId64, gap_ns);
    fprintf(file, ",\"data_ns\":%" PRId64, summary->data_ns);
    fprintf(file, ",\"extent\":%s", extents[profile->extent]);
    fprintf(file, ",\"suspended_samples\":%" PRIu64, summary->suspended_samples);
    fprintf(file, ",\"suspended_ns\":%" PRId64, summary->suspended_ns);
    fprintf(file, ",\"hidden_samples\":%" PRIu64, summary->hidden_samples);
    fprintf(file, ",\"hidden_ns\":%" PRId64, summary->hidden_ns);
    fprintf(file, ",\"unfocused_samples\":%" PRIu64, summary->unfocused_samples);
    fprintf(file, ",\"unfocused_ns\":%" PRId64, summary->unfocused_ns);
    fprintf(file, ",\"left_out_of_file_ns\":%" PRId64, profile->left_out_ns);
    write_patterns(file, view);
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
static char *prepend_time(char *text, const char *key, int64_t time_ns)
{
    uint64_t rest = time_ns;
    do {
        *--text = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    size_t key_bytes = strlen(key);
    /* NOLINTNEXTLINE(bugprone-not-null-terminated-result): the digits follow it */
    return memcpy(text - key_bytes, key, key_bytes);
}

static void append_text(GString *text, const char *key, const char *value)
{
    g_autofree char *quoted = value ? document_quote(value) : NULL;
    g_string_append_printf(text, "%s\"%s\":%s", text->len ? "," : "", key, quoted ?: "null");
}

char *document_identity(const struct function *function)
{
    GString *text = g_string_new(NULL);
    append_text(text, "name", function->name);
    append_text(text, "module", function->module);
    append_text(text, "file", function->file);
    if (function->line)
        g_string_append_printf(text, ",\"line\":%" PRIu32, function->line);
    else
        append_text(text, "line", NULL);
    append_text(text, "signature", function->signature);
    append_text(text, "language", function_language(function));
    if (function->long_name)
        append_text(text, "long_name", function->long_name);
    return g_string_free(text, FALSE);
}

void document_write_identity(struct document *document, uint32_t function)
{
    char **identity = &document->identities[function];
    if (!*identity)
        *identity = document_identity(view_function(document->view, function));
    fputs_unlocked(*identity, document->file);
}

void document_write_colour(struct document *document, enum colour colour)
{
    if (colour)
        fprintf(document->file, ",\"highlight\":\"%s\"", colour_name(colour));
}

void document_write_function(struct document *document, uint32_t function, int64_t self_ns,
                             int64_t total_ns, int64_t off_cpu_ns)
{
    char times[3 * sizeof ",\"off_cpu_ns\":18446744073709551615"];
    char *first = times + sizeof times;
    if (document->view->summary.off_cpu_ns || document->view->profile->wall)
        first = prepend_time(first, ",\"off_cpu_ns\":", off_cpu_ns);
    first = prepend_time(first, ",\"total_ns\":", total_ns);
    first = prepend_time(first, ",\"self_ns\":", self_ns);
    document_write_identity(document, function);
    fwrite_unlocked(first, 1, times + sizeof times - first, document->file);
}
