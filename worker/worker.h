/* A worker is profd itself, re-executed as `profd --worker ROLE MEMORY_BYTES`. */
#pragma once

#define WORKER_FLAG "--worker"

/* Drops every privilege, then serves the daemon until that closes the socket or dies. Returns the
 * exit status. */
int worker_main(const char *role, const char *memory_bytes);
