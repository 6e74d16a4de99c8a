/* Reads the host name that another process sees. No file of /proc has it. */
#pragma once

#include <stdint.h>

#define PROCFS_HOST_NAME_BYTES 65

struct procfs_host_name {
    uint32_t uts_namespace; /* its inode, or 0 if the name could not be read */
    char name[PROCFS_HOST_NAME_BYTES];
};

/* May block. The calling thread joins the process's UTS namespace for a moment. */
struct procfs_host_name procfs_read_host_name(uint32_t pid);
