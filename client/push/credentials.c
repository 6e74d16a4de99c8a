#include "client/push/credentials.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/error.h"

#define TOKEN_MAX_BYTES 16384
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Error messages omit the path, because the user may have passed the token itself by mistake. */
static char *read_token(const char *path, GError **error)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_from_errno(error, "cannot open the file of --token-file");
    if (!S_ISREG(status.st_mode) || status.st_size > TOKEN_MAX_BYTES)
        return error_set(error, ERROR_FAILED,
                         "--token-file needs an ordinary file of up to %d bytes", TOKEN_MAX_BYTES);
    g_autofree char *text = g_malloc0(TOKEN_MAX_BYTES + 1);
    ssize_t size = read(fd, text, TOKEN_MAX_BYTES);
    if (size < 0)
        return error_from_errno(error, "cannot read the file of --token-file");

    bool is_token = strlen(text) == (size_t)size;
    char *token = text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    g_strstrip(token);
    for (const char *at = token; *at; at++)
        is_token = is_token && g_ascii_isprint(*at);
    if (!is_token || !*token)
        return error_set(error, ERROR_FAILED,
                         "the file of --token-file holds no token: write it as one line of ASCII");
    return g_strdup(token);
}

struct credentials *credentials_read(const char *token_file, const char *user, GError **error)
{
    char *token = read_token(token_file, error);
    if (!token)
        return NULL;
    struct credentials *credentials = g_new(struct credentials, 1);
    credentials->token = token;
    if (user) {
        g_autofree char *pair = g_strconcat(user, ":", token, NULL);
        credentials->encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    } else {
        bool has_scheme = g_str_has_prefix(token, "Bearer ");
        credentials->encoded = g_strdup(token + (has_scheme ? strlen("Bearer ") : 0));
    }
    credentials->header =
        g_strconcat("Authorization: ", user ? "Basic " : "Bearer ", credentials->encoded, NULL);
    return credentials;
}

void credentials_free(struct credentials *credentials)
{
    g_free(credentials->token);
    g_free(credentials->encoded);
    g_free(credentials->header);
    g_free(credentials);
}

static void redact(GString *text, const char *secret)
{
    g_string_replace(text, secret, "[token]", 0);
    /* Also redact the form that a JSON encoder produces if it escapes slashes. */
    g_autoptr(GString) escaped = g_string_new(secret);
    if (g_string_replace(escaped, "/", "\\/", 0))
        g_string_replace(text, escaped->str, "[token]", 0);
}

void credentials_redact(const struct credentials *credentials, GString *text)
{
    redact(text, credentials->encoded);
    if (strcmp(credentials->token, credentials->encoded) != 0)
        redact(text, credentials->token);
}
