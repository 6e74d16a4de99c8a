/*
 * Stores a worker's answers in a module. A malicious file may have taken the worker over, so
 * everything in a reply is checked.
 */
#pragma once

#include "daemon/modules/module-set.h"

/* `reply` answers the module's first `asked` pending lookups. Returns false if it is malformed. */
bool worker_reply_apply(const Profd__WorkerReply *reply, struct module *module, enum need need,
                        size_t asked);
