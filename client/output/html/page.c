#include "client/output/html/page.h"

#include <inttypes.h>

#include "client/output/json/document.h"
#include "client/present/format.h"
#include "client/present/view-description.h"

#define DIGIT_BITS 5
#define DIGIT_CONTINUES (1U << DIGIT_BITS)
#define DIGIT_ZERO '?'

/* From embed.py. */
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

void page_begin_json(FILE *file, const char *id)
{
    fprintf(file, "<script type=\"application/json\" id=\"data-%s\">{", id);
}

void page_end_json(FILE *file)
{
    fputs("}</script>\n", file);
}

void page_write_string(FILE *file, const char *before, const char *text)
{
    g_autofree char *quoted = document_quote(text ?: "");
    fputs(before, file);
    for (const char *at = quoted; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", file);
        else
            fputc_unlocked(*at, file);
    }
}

void page_write_function(FILE *file, const char *before, const struct function *function)
{
    static const char *const kinds[] = {
        [FUNCTION_USER] = "user",       [FUNCTION_KERNEL] = "kernel",
        [FUNCTION_PROCESS] = "process", [FUNCTION_INCOMPLETE] = "incomplete",
        [FUNCTION_OFF_CPU] = "waiting",
    };
    fputs(before, file);
    page_write_string(file, "{\"name\":", function_label(function));
    if (function->long_name)
        page_write_string(file, ",\"plainName\":", function->name);
    if (function->signature)
        page_write_string(file, ",\"signature\":", function->signature);
    if (function->file)
        page_write_string(file, ",\"file\":", function->file);
    if (function->line)
        fprintf(file, ",\"line\":%" PRIu32, function->line);
    if (function->address)
        fprintf(file, ",\"address\":\"0x%" PRIx64 "\"", function->address);
    page_write_string(file, ",\"module\":", function->module);
    fprintf(file, ",\"kind\":\"%s\"}", kinds[function->kind]);
}

void page_write_summary(FILE *file, const struct view *view)
{
    g_autofree char *amount = view_description_amount(view);
    g_autofree char *filters = filters_describe(view->filters);
    g_autofree char *why_empty = view->summary.samples ? NULL : view_description_why_empty(view);
    g_auto(GStrv) caveats = view_description_notes(view);
    page_write_string(file, "{\"host\":", view->profile->host);
    page_write_string(
        file, ",\"period\":", format_range(view->range.since_ns, view->range.until_ns).text);
    page_write_string(file, ",\"dataLength\":", format_duration(view->summary.data_ns).text);
    page_write_string(file, ",\"amount\":", amount);
    page_write_string(file, ",\"filters\":", filters);
    page_write_string(file, ",\"whyEmpty\":", why_empty);
    fputs(",\"caveats\":[", file);
    for (size_t i = 0; caveats[i]; i++)
        page_write_string(file, i ? "," : "", caveats[i]);
    fputs("]}", file);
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
