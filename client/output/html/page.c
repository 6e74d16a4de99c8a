#include "client/output/html/page.h"

#include <inttypes.h>

#include "client/filter/name-spellings.h"
#include "client/filter/standard-library.h"
#include "client/present/format.h"
#include "client/present/view-description.h"

#define DIGIT_BITS 5
#define DIGIT_CONTINUES (1U << DIGIT_BITS)
#define DIGIT_ZERO '?'

/* embed.py generates these from the files in page/. */
extern const unsigned char page_start[];
extern const unsigned char page_end[];

void page_begin(FILE *file)
{
    fputs((const char *)page_start, file);
}

void page_finish(FILE *file)
{
    fputs((const char *)page_end, file);
}

struct json_writer page_begin_json(FILE *file, const char *id)
{
    fprintf(file, "<script type=\"application/json\" id=\"data-%s\">", id);
    struct json_writer json = {.file = file, .is_in_html = true};
    json_begin_object(&json, NULL);
    return json;
}

void page_end_json(struct json_writer *json)
{
    json_end_object(json);
    fputs("</script>\n", json->file);
}

void page_write_function(struct json_writer *json, const struct function *function, bool is_folded)
{
    static const char *const kinds[] = {
        [FUNCTION_USER] = "user",       [FUNCTION_KERNEL] = "kernel",
        [FUNCTION_PROCESS] = "process", [FUNCTION_INCOMPLETE] = "incomplete",
        [FUNCTION_OFF_CPU] = "waiting",
    };
    json_new_line(json);
    json_begin_object(json, NULL);
    json_write_string(json, "name", function_label(function));
    if (function->long_name)
        json_write_string(json, "plainName", function->name);
    if (function->signature)
        json_write_string(json, "signature", function->signature);
    if (function->file)
        json_write_string(json, "file", function->file);
    if (function->line)
        json_write_uint(json, "line", function->line);
    if (function->address)
        json_write_printf(json, "address", "\"0x%" PRIx64 "\"", function->address);
    g_autofree char *shown_name = function->module_label ? function_shown_name(function) : NULL;
    if (shown_name && strcmp(shown_name, function_label(function)) != 0)
        json_write_string(json, "shownName", shown_name);
    if (function->module_label)
        json_write_string(json, "shownModule", function->module_label);
    if (function->is_script)
        json_write_bool(json, "isScript", true);
    if (function_is_standard(function))
        json_write_bool(json, "isStandard", true);
    g_auto(GStrv) spellings = name_spellings(function->name);
    if (*spellings) {
        json_begin_array(json, "spellings");
        for (char **spelling = spellings; *spelling; spelling++)
            json_write_string(json, NULL, *spelling);
        json_end_array(json);
    }
    if (is_folded)
        json_write_bool(json, "isFolded", true);
    json_write_string(json, "module", function->module ?: "");
    json_write_string(json, "kind", kinds[function->kind]);
    json_end_object(json);
}

void page_write_summary(struct json_writer *json, const struct view *view)
{
    g_autofree char *amount = view_description_amount(view);
    g_autofree char *filters = filters_describe(view->filters);
    g_autofree char *why_empty = view->summary.samples ? NULL : view_description_why_empty(view);
    g_auto(GStrv) caveats = view_description_notes(view);
    json_begin_object(json, "summary");
    json_write_string(json, "host", view->profile->host ?: "");
    json_write_string(json, "period",
                      format_range(view->range.since_ns, view->range.until_ns).text);
    json_write_string(json, "dataLength", format_duration(view->summary.data_ns).text);
    json_write_string(json, "amount", amount);
    json_write_string(json, "filters", filters);
    json_write_string(json, "whyEmpty", why_empty ?: "");
    g_autofree char *languages = view_description_script_languages(view);
    json_write_string(json, "scriptLanguage", languages ?: "");
    json_write_strings(json, "caveats", caveats);
    json_end_object(json);
}

void column_add(struct column *column, int64_t value)
{
    uint64_t difference = (uint64_t)value - (uint64_t)column->last;
    uint64_t rest = value < column->last ? ~(difference << 1) : difference << 1;
    column->text = column->text ?: g_string_new(NULL);
    for (; rest >= DIGIT_CONTINUES; rest >>= DIGIT_BITS)
        g_string_append_c(column->text,
                          (char)(DIGIT_ZERO + DIGIT_CONTINUES + rest % DIGIT_CONTINUES));
    g_string_append_c(column->text, (char)(DIGIT_ZERO + rest));
    column->last = value;
    column->count++;
}

void column_write(struct column *column, FILE *file, const char *id)
{
    g_autofree char *text = column->text ? g_string_free(column->text, FALSE) : NULL;
    fprintf(file, "<script type=\"text/plain\" id=\"data-%s\" data-count=\"%zu\">%s</script>\n", id,
            column->count, text ?: "");
    *column = (struct column){0};
}
