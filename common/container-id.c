#include "common/container-id.h"

#include <glib.h>
#include <string.h>

#include "common/clock.h"

#define SHORT_DIGITS 12
#define TAG_DIGITS 16
#define NAMESPACE_DIGITS 32
#define TYPED_MIN_DIGITS 4
/* /proc rounds a start time down to this, and must give the same id as BPF does. */
#define START_UNIT_NS (10 * NS_PER_MS)

char *container_id_with_tag(const char *id, const char *path, size_t path_bytes)
{
    g_autofree char *hash =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, (gssize)path_bytes);
    return g_strdup_printf("%s@%.*s", id, TAG_DIGITS, hash);
}

char *container_id_of_namespace(uint32_t inode, uint32_t init_pid, int64_t init_start_ns)
{
    const int64_t key[] = {inode, init_pid, init_start_ns / START_UNIT_NS};
    g_autofree char *hash =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)key, sizeof key);
    return g_strndup(hash, NAMESPACE_DIGITS);
}

/* Returns the end of the id if it has no tag. */
static const char *find_tag(const char *id)
{
    return strrchr(id, '@') ?: id + strlen(id);
}

/* Returns the length of the id without its tag, or 0 if that is a name. */
static size_t count_digits(const char *id)
{
    size_t digits = strspn(id, "0123456789abcdef");
    return digits > SHORT_DIGITS && id + digits == find_tag(id) ? digits : 0;
}

char *container_id_without_tag(const char *id)
{
    return g_strndup(id, find_tag(id) - id);
}

char *container_id_shorten(const char *id)
{
    return g_strndup(id, count_digits(id) ? SHORT_DIGITS : find_tag(id) - id);
}

char *container_id_shorten_with_tag(const char *id)
{
    g_autofree char *short_id = container_id_shorten(id);
    return g_strconcat(short_id, find_tag(id), NULL);
}

bool container_id_is_typed_as(const char *id, const char *typed)
{
    g_autofree char *short_id = container_id_shorten(id);
    g_autofree char *tagged = container_id_shorten_with_tag(id);
    size_t length = strlen(typed);
    return strcmp(typed, id) == 0 || strcmp(typed, short_id) == 0 || strcmp(typed, tagged) == 0 ||
           (length >= TYPED_MIN_DIGITS && length <= count_digits(id) &&
            g_str_has_prefix(id, typed));
}
