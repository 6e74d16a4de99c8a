/* The stores that can be pushed to. A new one is a function and a row of the table. */
#pragma once

#include "client/push/uploads.h"

struct api {
    const char *name;
    const char *path;
    const char *content_type;
    GBytes *(*encode)(const struct upload *upload);
};

/* By `name`; when that is NULL, by how `url_path` ends, or else Pyroscope. */
const struct api *api_choose(const char *name, const char *url_path, GError **error);
