#include "common/container-id.h"

#include <glib.h>
#include <string.h>

#define SHORT_DIGITS 12
#define TYPED_MIN_DIGITS 4

static bool is_long_and_hexadecimal(const char *id)
{
    size_t digits = strspn(id, "0123456789abcdef");
    return digits > SHORT_DIGITS && !id[digits];
}

char *container_id_shorten(const char *id)
{
    return is_long_and_hexadecimal(id) ? g_strndup(id, SHORT_DIGITS) : g_strdup(id);
}

char *container_name_with_id(const char *host_name, const char *id)
{
    g_autofree char *short_id = container_id_shorten(id);
    return g_strdup_printf("%s (%s)", host_name, short_id);
}

bool container_id_starts_with(const char *id, const char *typed)
{
    return strlen(typed) >= TYPED_MIN_DIGITS && is_long_and_hexadecimal(id) &&
           g_str_has_prefix(id, typed);
}
