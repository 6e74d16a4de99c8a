/* The secret that opens a store. It comes from a file, and no message may repeat it. */
#pragma once

#include <glib.h>

#include "common/scoped.h"

struct credentials {
    char *token;
    char *encoded; /* as it travels */
    char *header;
};

/* A bearer token; or with a `user`, that user's password for basic authentication. */
struct credentials *credentials_read(const char *token_file, const char *user, GError **error);
void credentials_free(struct credentials *credentials);
DEFINE_SCOPED(credentials, credentials_free)

/* For a server's answer, which may quote the request. */
void credentials_redact(const struct credentials *credentials, GString *text);
