/* Uses the worker as profctl does: as an ordinary user, and with none of the daemon's code. */
#include <fcntl.h>
#include <grp.h>
#include <link.h>
#include <string.h>
#include <sys/wait.h>

#include "proto/worker.pb-c.h"
#include "worker/protocol/channel.h"
#include "worker/protocol/launch.h"

#define ORDINARY_UID 4242
#define MEMORY_BYTES (64u << 20)

static struct worker_program *program;
static int own_executable_fd;

/* Replaces the address in *data with its offset in the executable, which is listed first. */
static int to_file_offset(struct dl_phdr_info *object, size_t size G_GNUC_UNUSED, void *data)
{
    uint64_t *address = data;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uint64_t within = *address - object->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz) {
            *address = segment->p_offset + within;
            return 1;
        }
    }
    g_assert_not_reached();
}

/* Answers each of the worker's questions about debug files with "there is none". */
static const Profd__WorkerReply *await_answer(int socket_fd, struct framing *replies)
{
    const Profd__WorkerRequest no_file = PROFD__WORKER_REQUEST__INIT;
    const Profd__WorkerReply *reply;
    while ((reply = channel_await(socket_fd, replies, NULL)) && reply->query)
        g_assert_true(channel_send(socket_fd, &no_file.base, -1));
    g_assert_nonnull(reply);
    return reply;
}

static void assert_sandboxed(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/status", pid);
    g_autofree char *status = NULL;
    g_assert_true(g_file_get_contents(path, &status, NULL, NULL));
    g_assert_true(g_str_has_prefix(status, "Name:\tprofd-names\n"));
    g_assert_nonnull(strstr(status, "\nCapPrm:\t0000000000000000\n"));
    g_assert_nonnull(strstr(status, "\nNoNewPrivs:\t1\n"));
    g_assert_nonnull(strstr(status, "\nSeccomp:\t2\n"));
}

static void test_names_an_address(void)
{
    g_autoptr(GError) error = NULL;
    scoped_fd int socket_fd = -1;
    pid_t pid = worker_program_start(program, WORKER_ROLE_NAMES, MEMORY_BYTES, &socket_fd, &error);
    g_assert_no_error(error);

    uint64_t offset = (uintptr_t)test_names_an_address;
    dl_iterate_phdr(to_file_offset, &offset);
    Profd__WorkerRequest request = PROFD__WORKER_REQUEST__INIT;
    request.file = 1;
    request.offsets = &offset;
    request.n_offsets = 1;
    g_assert_true(channel_send(socket_fd, &request.base, own_executable_fd));

    scoped(framing) replies =
        framing_new(&profd__worker_reply__descriptor, WORKER_MESSAGE_MAX_BYTES);
    const Profd__WorkerReply *reply = await_answer(socket_fd, replies);
    g_assert_cmpuint(reply->n_symbol_infos, ==, 1);
    g_assert_cmpstr(reply->symbol_infos[0]->frames[0]->name, ==, "test_names_an_address");
    assert_sandboxed(pid);

    fd_close(&socket_fd);
    int status;
    g_assert_cmpint(waitpid(pid, &status, 0), ==, pid);
    g_assert_cmpint(status, ==, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    /* The build tree may be out of an ordinary user's reach, so both files are opened first. */
    g_autoptr(GError) error = NULL;
    program = worker_program_open(&error);
    g_assert_no_error(error);
    own_executable_fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (geteuid() == 0)
        g_assert_true(setgroups(0, NULL) == 0 && setgid(ORDINARY_UID) == 0 &&
                      setuid(ORDINARY_UID) == 0);

    g_test_add_func("/launch/names-an-address", test_names_an_address);
    return g_test_run();
}
