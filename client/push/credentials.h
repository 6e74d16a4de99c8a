/* Reads a profile store's token or password from a file. No message may ever contain the secret. */
#pragma once

#include <glib.h>

#include "common/scoped.h"

struct credentials {
    char *token;
    char *encoded; /* the secret as it appears in the Authorization header */
    char *header;
};

/* The file holds a bearer token or, if `user` is given, that user's password for basic
 * authentication. */
struct credentials *credentials_read(const char *token_file, const char *user, GError **error);
void credentials_free(struct credentials *credentials);
DEFINE_SCOPED(credentials, credentials_free)

/* Removes the secret from a server's response, which may quote the request. */
void credentials_redact(const struct credentials *credentials, GString *text);
