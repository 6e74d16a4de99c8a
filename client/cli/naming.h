/* What the command line says about names: the namer's messages, and how to get missing names. */
#pragma once

#include "client/cli/progress.h"
#include "client/model/view.h"
#include "client/names/namer.h"

/* Prints on standard error. Borrows `progress`. */
struct namer_listener naming_listener(struct progress *progress);

/* If much of the view has no names, returns one line, not escaped, that says where and what to do.
 * Otherwise returns NULL. The caller frees it. */
char *naming_advice(const struct view *view, bool has_servers);
