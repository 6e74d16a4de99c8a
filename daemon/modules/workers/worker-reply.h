/* Takes a worker's answers into a module. A file may have taken the worker over: check it all. */
#pragma once

#include "daemon/modules/module-set.h"

/* `reply` is about the first `asked` locations of the backlog. False when it is malformed. */
bool worker_reply_apply(const Profd__WorkerReply *reply, struct module *module, enum need need,
                        size_t asked);
