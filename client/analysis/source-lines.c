#include "client/analysis/source-lines.h"

#include <string.h>

struct source_lines *source_lines_new(void)
{
    struct source_lines *lines = g_new0(struct source_lines, 1);
    lines->texts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return lines;
}

void source_lines_free(struct source_lines *lines)
{
    g_hash_table_unref(lines->texts);
    g_free(lines->path);
    g_free(lines->problem);
    g_free(lines);
}

static char *decode_line(const char *bytes, size_t size)
{
    if (size > SOURCE_LINE_MAX_BYTES)
        for (size = SOURCE_LINE_MAX_BYTES; size && (bytes[size] & 0xc0) == 0x80;)
            size--;
    if (g_utf8_validate_len(bytes, size, NULL))
        return g_strndup(bytes, size);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_unichar(text, (unsigned char)bytes[i] ?: 0xfffd);
    return g_string_free(text, FALSE);
}

void source_lines_add(struct source_lines *lines, uint32_t first_line, GBytes *bytes)
{
    size_t size;
    const char *text = g_bytes_get_data(bytes, &size);
    size_t at = size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    for (uint32_t line = first_line;
         at < size && g_hash_table_size(lines->texts) < SOURCE_MAX_LINES; line++) {
        size_t end = at;
        while (end < size && text[end] != '\n' && text[end] != '\r')
            end++;
        g_hash_table_insert(lines->texts, GUINT_TO_POINTER(line), decode_line(text + at, end - at));
        at = end + 1 + (end + 1 < size && text[end] == '\r' && text[end + 1] == '\n');
    }
}

const char *source_lines_text(const struct source_lines *lines, uint32_t line)
{
    return g_hash_table_lookup(lines->texts, GUINT_TO_POINTER(line));
}
