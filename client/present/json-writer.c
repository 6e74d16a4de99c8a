#include "client/present/json-writer.h"

#include <string.h>

#include "client/present/escape.h"

#define INDENT_WIDTH 2

static void put_newline(const struct json_writer *json)
{
    putc_unlocked('\n', json->file);
    if (json->is_indented)
        fprintf(json->file, "%*s", json->depth * INDENT_WIDTH, "");
}

/* Writes all that comes before a value: the comma, the newline and the key. */
static void begin_value(struct json_writer *json, const char *key)
{
    if (json->needs_comma)
        putc_unlocked(',', json->file);
    if (json->needs_newline || (json->is_indented && json->depth))
        put_newline(json);
    json->needs_comma = true;
    json->needs_newline = false;
    if (!key)
        return;
    putc_unlocked('"', json->file);
    fputs_unlocked(key, json->file);
    putc_unlocked('"', json->file);
    putc_unlocked(':', json->file);
    if (json->is_indented)
        putc_unlocked(' ', json->file);
}

static void begin_container(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    putc_unlocked(bracket, json->file);
    json->needs_comma = false;
    json->depth++;
}

static void end_container(struct json_writer *json, char bracket)
{
    json->depth--;
    if (json->is_indented)
        put_newline(json);
    putc_unlocked(bracket, json->file);
    json->needs_comma = true;
    json->needs_newline = false;
}

void json_begin_object(struct json_writer *json, const char *key)
{
    begin_container(json, key, '{');
}

void json_end_object(struct json_writer *json)
{
    end_container(json, '}');
}

void json_begin_array(struct json_writer *json, const char *key)
{
    begin_container(json, key, '[');
}

void json_end_array(struct json_writer *json)
{
    end_container(json, ']');
}

void json_new_line(struct json_writer *json)
{
    json->needs_newline = true;
}

/* Also escapes C1 controls and direction overrides. JSON allows them in a string, but a terminal
 * would obey them. */
static void put_character(const struct json_writer *json, const char *at)
{
    static const char special[] = "\"\\\b\f\n\r\t";
    const char *found = strchr(special, *at);
    gunichar character = g_utf8_get_char(at);
    if (found)
        fprintf(json->file, "\\%c", "\"\\bfnrt"[found - special]);
    else if (character != '<' && !escape_is_needed(character))
        fwrite_unlocked(at, 1, g_utf8_next_char(at) - at, json->file);
    else if (character <= 0xffff)
        fprintf(json->file, "\\u%04x", character);
    else /* as a UTF-16 surrogate pair */
        fprintf(json->file, "\\u%04x\\u%04x", 0xd7c0 + (character >> 10),
                0xdc00 + (character & 0x3ff));
}

void json_write_string(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_write_null(json, key);
        return;
    }
    g_autofree char *valid = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    begin_value(json, key);
    putc_unlocked('"', json->file);
    for (const char *at = valid ?: text; *at; at = g_utf8_next_char(at)) {
        if (g_ascii_isprint(*at) && *at != '"' && *at != '\\' && !(*at == '<' && json->is_in_html))
            putc_unlocked(*at, json->file);
        else
            put_character(json, at);
    }
    putc_unlocked('"', json->file);
}

void json_write_strings(struct json_writer *json, const char *key, char *const *texts)
{
    json_begin_array(json, key);
    for (; *texts; texts++)
        json_write_string(json, NULL, *texts);
    json_end_array(json);
}

/* A call tree has millions of numbers, and printf() takes several times as long as this. */
static void put_digits(FILE *file, uint64_t value)
{
    char digits[sizeof "18446744073709551615"];
    char *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    fwrite_unlocked(first, 1, digits + sizeof digits - first, file);
}

void json_write_int(struct json_writer *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        putc_unlocked('-', json->file);
    put_digits(json->file, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void json_write_int_or_null(struct json_writer *json, const char *key, int64_t value)
{
    if (value)
        json_write_int(json, key, value);
    else
        json_write_null(json, key);
}

void json_write_uint(struct json_writer *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    put_digits(json->file, value);
}

void json_write_bool(struct json_writer *json, const char *key, bool value)
{
    json_write_raw(json, key, value ? "true" : "false");
}

void json_write_null(struct json_writer *json, const char *key)
{
    json_write_raw(json, key, "null");
}

void json_write_raw(struct json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    fputs_unlocked(text, json->file);
}

void json_write_printf(struct json_writer *json, const char *key, const char *format, ...)
{
    begin_value(json, key);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(json->file, format, arguments);
    va_end(arguments);
}

char *json_to_text(json_callback *write, const void *data)
{
    char *text = NULL;
    size_t size = 0;
    struct json_writer json = {.file = open_memstream(&text, &size)};
    if (json.file)
        write(&json, data);
    if (!json.file || ferror(json.file) || fclose(json.file) != 0)
        g_error("out of memory");
    return text;
}
