#include "daemon/symbolize/files/content.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "common/scoped.h"
#include "daemon/symbolize/files/mapping-probe.h"

#define FINGERPRINT_BYTES 4096

uint64_t content_fingerprint(int fd)
{
    uint8_t bytes[FINGERPRINT_BYTES];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    for (ssize_t i = 0; i < size; i++)
        hash = (hash ^ bytes[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static int new_memfd(void)
{
    return memfd_create("profd-binary", MFD_CLOEXEC | MFD_ALLOW_SEALING);
}

static bool seal(int fd)
{
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0;
}

int content_copy(int fd, size_t size)
{
    scoped_fd int copy = new_memfd();
    char bytes[64 << 10];
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(fd, bytes, MIN(sizeof bytes, size - done), (off_t)done);
        if (count <= 0 || write(copy, bytes, count) != count)
            return -1;
        done += count;
    }
    return seal(copy) ? g_steal_fd(&copy) : -1;
}

int content_copy_vdso(void)
{
    struct listed_mapping vdso;
    if (!mapping_probe_find("/proc/self/maps", getauxval(AT_SYSINFO_EHDR), &vdso))
        return -1;
    scoped_fd int copy = new_memfd();
    ssize_t size = (ssize_t)(vdso.end - vdso.start);
    return write(copy, (const void *)vdso.start, size) == size && seal(copy) ? g_steal_fd(&copy)
                                                                             : -1;
}
