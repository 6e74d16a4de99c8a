/*
 * What screens show for a module whose base name says too little or too much.
 *
 * A script gets as much of its path as tells it from the profile's other scripts, such as
 * "template/base.py", and a package's "__init__.py" always gets its folder. An extension loses its
 * ABI tag, as in "_json.so", unless another module would then look the same.
 */
#pragma once

#include <glib.h>

#include "common/stream/dictionary.h"

/* Returns the labels (char *), indexed by module id. A label is NULL where the base name serves. */
GPtrArray *module_labels_new(const struct dictionary *dictionary);
