/* The listening socket: the one that systemd passed in, or else a new one. */
#pragma once

#include <glib.h>

#include "common/scoped.h"

struct listener {
    int fd;
    char *path; /* the socket file to remove at exit, or NULL */
};

/* Any user may connect. Refuses a path on which another daemon answers. */
struct listener *listener_open(const char *path, GError **error);
void listener_free(struct listener *listener);
DEFINE_SCOPED(listener, listener_free)
