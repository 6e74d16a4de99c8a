/* The table of profile stores that push supports. To add a store, write its encoder and add a
 * row. */
#pragma once

#include "client/push/uploads.h"

struct api {
    const char *name;
    const char *path;
    const char *content_type;
    GBytes *(*encode)(const struct upload *upload);
};

/* Chooses by `name`. If that is NULL, it chooses by the end of `url_path`, and defaults to
 * Pyroscope. */
const struct api *api_choose(const char *name, const char *url_path, GError **error);
