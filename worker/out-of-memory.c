#include "worker/out-of-memory.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "proto/worker.pb-c.h"
#include "worker/protocol/channel.h"

static int report_fd = -1;
/* This reply is encoded in advance, because no memory is left when it is needed. */
static GByteArray *report;

static void report_and_exit(void)
{
    if (report && write(report_fd, report->data, report->len) > 0)
        _exit(0);
}

/* Sanitizers have an allocator of their own. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

/*
 * libdw ignores some failed allocations and uses the null pointer much later, and reports others as
 * missing debug information. So the worker replaces the allocator's entry points, and ends at the
 * failure itself. A larger request fails as usual, because a damaged file can claim any size.
 */
#define ORDINARY_MAX_BYTES (1u << 20)

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");

static void *checked(void *block, size_t size)
{
    if (!block && size && size <= ORDINARY_MAX_BYTES)
        report_and_exit();
    return block;
}

void *malloc(size_t size)
{
    return checked(glibc_malloc(size), size);
}

void *calloc(size_t nmemb, size_t size)
{
    return checked(glibc_calloc(nmemb, size), nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    return checked(glibc_realloc(ptr, size), size);
}

#endif

/* GLib and libdw abort when a large allocation fails. */
static void on_abort(int number)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler): reading errno is safe */
    if (errno == ENOMEM)
        report_and_exit();
    _exit(128 + number);
}

static void ignore_log(const char *, GLogLevelFlags, const char *, void *)
{
}

void out_of_memory_report_to(int socket_fd)
{
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    reply.lacks_memory = true;
    GByteArray *bytes = g_byte_array_new();
    framing_append(bytes, &reply.base);
    report_fd = socket_fd;
    report = bytes;
    /* GLib's default log handler would change errno, which on_abort() reads. */
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, ignore_log, NULL);
    signal(SIGABRT, on_abort);
    signal(SIGTRAP, on_abort);
#ifndef __SANITIZE_ADDRESS__
    signal(SIGSEGV, on_abort);
#endif
}
