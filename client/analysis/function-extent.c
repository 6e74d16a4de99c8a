#include "client/analysis/function-extent.h"

#include <string.h>

#define SIGNATURE_MAX_LINES 40

struct brace_scan {
    int braces;
    int parentheses;
    bool opened;
    bool in_comment;
};

/* Returns the last byte of the string or character literal that starts at `at`. A lone ' is a Rust
 * lifetime, and is not skipped. */
static const char *skip_literal(const char *at)
{
    if (*at == '\'' && at[1] != '\\' && !(at[1] && at[2] == '\''))
        return at;
    for (const char *end = at + 1; *end; end += 1 + (*end == '\\' && end[1]))
        if (*end == *at)
            return end;
    return at;
}

static void scan_line(struct brace_scan *scan, const char *at)
{
    for (; *at; at++) {
        if (at[0] == (scan->in_comment ? '*' : '/') && at[1] == (scan->in_comment ? '/' : '*')) {
            scan->in_comment = !scan->in_comment;
            at++;
        } else if (scan->in_comment) {
            continue;
        } else if (at[0] == '/' && at[1] == '/') {
            return;
        } else if (strchr("\"'`", *at)) {
            at = skip_literal(at);
        } else {
            scan->parentheses += (*at == '(') - (*at == ')');
            scan->braces += (*at == '{') - (*at == '}');
            scan->opened |= *at == '{' && scan->parentheses <= 0;
        }
    }
}

uint32_t function_extent_last_line(const struct source_lines *source, uint32_t first)
{
    struct brace_scan scan = {0};
    bool has_body = false;
    for (uint32_t count = 0; count < (has_body ? FUNCTION_MAX_LINES : SIGNATURE_MAX_LINES);
         count++) {
        const char *text = source_lines_text(source, first + count);
        if (!text)
            return has_body ? first + count - 1 : first;
        scan_line(&scan, text);
        has_body |= scan.braces > 0;
        if (scan.braces <= 0 &&
            (scan.opened || (has_body && scan.parentheses <= 0) || g_str_has_suffix(text, ";")))
            return first + count;
    }
    return first;
}

/* Some styles put the return type, or "template <…>", on the line above the name. */
uint32_t function_extent_first_line(const struct source_lines *source, uint32_t named)
{
    const char *above = source_lines_text(source, named - 1);
    if (!above || !*above || strpbrk(above, ";{}#/"))
        return named;
    char last = above[strlen(above) - 1];
    return named - (g_ascii_isalnum(last) || strchr("*&>", last));
}
