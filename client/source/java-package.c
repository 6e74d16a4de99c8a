#include "client/source/java-package.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* The declaration must begin and end within this much of the file. */
#define HEAD_MAX_BYTES (256u << 10)

bool java_is_source_name(const char *name)
{
    static const char *const endings[] = {".java", ".kt", ".scala", ".groovy", NULL};
    return g_strv_contains(endings, strrchr(name, '.') ?: "");
}

/* Skips space, comments, a "#!" line, and Kotlin's annotations of the file. */
static const char *skip_filler(const char *at)
{
    for (;;) {
        at += strspn(at, " \t\r\n\f;");
        if (strncmp(at, "/*", 2) == 0) {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (strncmp(at, "//", 2) == 0 || strncmp(at, "#!", 2) == 0 ||
                   strncmp(at, "@file:", 6) == 0) {
            at += strcspn(at, "\r\n");
        } else {
            return at;
        }
    }
}

/* Scala may spell a package in several declarations, and Kotlin may quote a part with "`". */
static char *read_folders(const char *at)
{
    GString *folders = g_string_new(NULL);
    for (at = skip_filler(at); strncmp(at, "package", 7) == 0 && g_ascii_isspace(at[7]);
         at = skip_filler(at)) {
        for (at = skip_filler(at + 7); *at && !strchr(" \t\r\n;/{", *at); at++)
            if (*at != '`')
                g_string_append_c(folders, *at == '.' ? '/' : *at);
        g_string_append_c(folders, '/');
    }
    return g_string_free(folders, FALSE);
}

bool java_package_fits(GBytes *source, const char *path)
{
    size_t size;
    const char *bytes = g_bytes_get_data(source, &size);
    g_autofree char *head = g_strndup(bytes ?: "", MIN(size, HEAD_MAX_BYTES));
    g_autofree char *folders = read_folders(
        head + (g_str_has_prefix(head, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
    return g_str_has_prefix(path, folders) && !strchr(path + strlen(folders), '/');
}
