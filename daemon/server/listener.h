/* The listening socket: the one that we were started with, or else one of our own. */
#pragma once

#include <glib.h>

#include "common/scoped.h"

struct listener {
    int fd;
    char *path; /* to remove at the end, or NULL */
};

/* Any user may connect. Refuses a path on which another daemon answers. */
struct listener *listener_open(const char *path, GError **error);
void listener_free(struct listener *listener);
DEFINE_SCOPED(listener, listener_free)
