/* What the daemon does with a binary's bytes. It never interprets them. Everything may block. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A hash of the first page, where linkers put the layout and the build-id. */
uint64_t content_fingerprint(int fd);

/* Each returns a sealed memfd, or -1. */
int content_copy(int fd, size_t size);
/* The daemon's own vDSO, which is that of every 64-bit process. */
int content_copy_vdso(void);
