#include "daemon/modules/files/file-mapper.h"

struct file_mapper file_mapper_of(const struct identity *identity, uint32_t tid, uint64_t start,
                                  uint64_t end, int64_t mapped_ns)
{
    struct file_mapper mapper = {start, end, mapped_ns, identity->uid,
                                 .tasks[FILE_MAPPER_THREAD] = tid};
    for (size_t i = FILE_MAPPER_PROCESS; identity && i < FILE_MAPPER_TASKS; i++) {
        mapper.tasks[i] = identity->pid;
        identity = identity->parent;
    }
    return mapper;
}
