#include "daemon/modules/files/file-user.h"

struct file_user file_user_of(const struct identity *identity, uint32_t tid, uint64_t start,
                              uint64_t end, int64_t mapped_ns)
{
    struct file_user user = {start, end, mapped_ns, identity->uid, .tasks[FILE_USER_THREAD] = tid};
    for (size_t i = FILE_USER_PROCESS; identity && i < FILE_USER_TASKS; i++) {
        user.tasks[i] = identity->pid;
        identity = identity->parent;
    }
    return user;
}
