#include "client/present/escape.h"

#include <glib.h>

bool escape_is_needed(uint32_t character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *escape_for_terminal(const char *text)
{
    GString *safe = g_string_new(NULL);
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);
        bool valid = g_unichar_validate(character);
        const char *next = valid ? g_utf8_next_char(text) : text + 1;
        if (valid && !escape_is_needed(character))
            g_string_append_len(safe, text, next - text);
        else
            for (; text < next; text++)
                g_string_append_printf(safe, "\\x%02x", (unsigned char)*text);
        text = next;
    }
    return g_string_free(safe, FALSE);
}
