/* output/html/page/function-query.js implements the same comparison for the HTML report. */
#include "client/filter/signature.h"

#include <glib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '_')
        length++;
    return length;
}

/* Returns the signature without spaces and namespaces. A `const` before a type is moved after the
 * type, or is dropped if the parameter is passed by value. */
static char *normalize(const char *at)
{
    GString *plain = g_string_new(NULL);
    int depth = 0;        /* the nesting depth of angle brackets */
    int const_depth = -1; /* the depth of a `const` that is still to be written, or -1 */
    while (*at) {
        size_t length = word_length(at);
        bool starts_type = plain->len && strchr("(,<", plain->str[plain->len - 1]);
        if (g_str_has_prefix(at, ANONYMOUS)) {
            length = strlen(ANONYMOUS);
        } else if (g_str_has_prefix(at + length, "::")) {
            length += 2;
        } else if (length && (at[length] == '.' || at[length] == '$') &&
                   word_length(at + length + 1)) {
            length++; /* Java's package or outer class */
        } else if (starts_type && const_depth < 0 && length == 5 && g_str_has_prefix(at, "const")) {
            const_depth = depth;
        } else if (length) {
            g_string_append_len(plain, at, (gssize)length);
        } else if (*at != ' ') {
            if (depth == const_depth && strchr("*&,)>", *at)) {
                g_string_append(plain, depth || strchr("*&", *at) ? "const" : "");
                const_depth = -1;
            }
            depth += (*at == '<') - (*at == '>');
            g_string_append_c(plain, *at);
        }
        at += MAX(length, 1);
    }
    return g_string_free(plain, FALSE);
}

/* Returns the position just after the ">" that closes the template arguments around `at`. */
static const char *skip_arguments(const char *at)
{
    for (int depth = 1; *at && depth; at++)
        depth += (*at == '<') - (*at == '>');
    return at;
}

bool signature_fits(const char *typed, const char *signature)
{
    g_autofree char *plain_typed = normalize(typed);
    g_autofree char *plain = normalize(signature);
    const char *left = plain_typed;
    const char *right = plain;
    while (*left) {
        if (*left == *right) {
            left++;
            right++;
        } else if (*left == '<') {
            left = skip_arguments(left + 1);
        } else if (*right == '<' || (*left == '>' && *right == ',')) {
            left += *right == ',';
            right = skip_arguments(right + 1);
        } else {
            return false;
        }
    }
    return !*right || (g_str_has_suffix(plain_typed, ")") && !strchr(right, ')'));
}

bool signatures_agree(const char *left, const char *right)
{
    return !left || !right || strcmp(left, right) == 0 ||
           (signature_fits(left, right) && signature_fits(right, left));
}
