#include "daemon/symbolize/worker/worker.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "daemon/symbolize/worker/channel.h"
#include "daemon/symbolize/worker/names/name-reader.h"
#include "daemon/symbolize/worker/rules/rule-reader.h"
#include "daemon/symbolize/worker/sandbox.h"
#include "proto/worker.pb-c.h"

#define SOCKET_FD STDIN_FILENO
/* A reply stops growing here, and the daemon asks again for the rest. */
#define NAMINGS_ENOUGH_BYTES (256u << 10)
/* A fault maps 64 KB or more of a file. */
#define FAULTS_BEFORE_RELEASE 64

struct worker {
    bool reads_rules;
    struct framing *requests;
    GHashTable *files;    /* struct open_file by id */
    long released_faults; /* how many there had been when pages were last released */
};

struct open_file {
    uint64_t id;
    struct elf_file *elf;
    struct rule_reader *rules;
    struct name_reader *names;
    bool has_pages;
};

static void open_file_free(void *pointer)
{
    struct open_file *file = pointer;
    g_clear_pointer(&file->rules, rule_reader_free);
    g_clear_pointer(&file->names, name_reader_free);
    elf_file_free(file->elf);
    g_free(file);
}

/* Valid until the next call. NULL once the daemon is gone. */
static const Profd__WorkerRequest *receive(struct worker *worker, int *fd)
{
    for (;;) {
        g_autoptr(GError) error = NULL;
        const Profd__WorkerRequest *request = framing_next(worker->requests, &error);
        if (request || error || channel_receive(SOCKET_FD, worker->requests, fd) <= 0)
            return request;
    }
}

static int ask_for_debug_file(void *context, enum debug_file_kind kind, const char *name,
                              unsigned index)
{
    Profd__WorkerDebugQuery query = PROFD__WORKER_DEBUG_QUERY__INIT;
    query.kind = kind;
    query.name = (char *)name;
    query.index = index;
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    reply.query = &query;

    int fd = -1;
    if (channel_send(SOCKET_FD, &reply.base, -1))
        receive(context, &fd);
    return fd;
}

/* Takes `fd`. */
static void add_file(struct worker *worker, uint64_t id, int fd)
{
    struct elf_file *elf = elf_file_open(fd, NULL);
    if (!elf)
        return;
    struct open_file *file = g_new(struct open_file, 1);
    *file = (struct open_file){.id = id, .elf = elf};
    if (worker->reads_rules)
        file->rules = rule_reader_new(elf, ask_for_debug_file, worker);
    else
        file->names = name_reader_new(elf, ask_for_debug_file, worker);
    g_hash_table_replace(worker->files, &file->id, file);
}

/* Hands `memory` to `owned`, and returns it. */
static void *keep(GPtrArray *owned, void *memory)
{
    g_ptr_array_add(owned, memory);
    return memory;
}

static Profd__WorkerFrame *encode_frame(GPtrArray *owned, const struct read_frame *read)
{
    Profd__WorkerFrame *frame = keep(owned, g_new(Profd__WorkerFrame, 1));
    profd__worker_frame__init(frame);
    frame->name = keep(owned, g_strdup(read->name));
    frame->signature = keep(owned, g_strdup(read->signature));
    frame->is_public = read->is_public;
    frame->function_file = keep(owned, g_strdup(read->function_file));
    frame->file = keep(owned, g_strdup(read->file));
    frame->address = read->address;
    frame->size = read->size;
    frame->function_line = read->function_line;
    frame->line = read->line;
    frame->debug_info = read->debug_info;
    return frame;
}

static void add_namings(Profd__WorkerReply *reply, GPtrArray *owned, struct name_reader *reader,
                        const uint64_t *offsets, size_t count)
{
    reply->namings = keep(owned, g_new(Profd__WorkerNaming *, count));
    size_t bytes = 0;
    for (size_t i = 0; i < count && bytes < NAMINGS_ENOUGH_BYTES; i++) {
        Profd__WorkerNaming *naming = keep(owned, g_new(Profd__WorkerNaming, 1));
        profd__worker_naming__init(naming);
        const struct read_frame *frames = name_reader_read(reader, offsets[i], &naming->n_frames);
        naming->frames = keep(owned, g_new(Profd__WorkerFrame *, naming->n_frames));
        for (size_t depth = 0; depth < naming->n_frames; depth++)
            naming->frames[depth] = encode_frame(owned, &frames[depth]);
        reply->namings[reply->n_namings++] = naming;
        bytes += profd__worker_naming__get_packed_size(naming);
    }
}

static bool answer(struct worker *worker, const Profd__WorkerRequest *request)
{
    /* Asking for a debug file ends the request's life. */
    size_t count = request->n_offsets;
    g_autofree uint64_t *offsets = g_memdup2(request->offsets, count * sizeof *offsets);
    struct open_file *file = g_hash_table_lookup(worker->files, &request->file);

    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    reply.unreadable = !file;
    if (file) {
        file->has_pages = true;
        reply.build_id = file->elf->build_id;
        if (worker->reads_rules)
            reply.rules = (Profd__Rules *)rule_reader_read(file->rules, offsets, count);
        else
            add_namings(&reply, owned, file->names, offsets, count);
    }
    return channel_send(SOCKET_FD, &reply.base, -1);
}

/* Pages of mapped files count as the worker's, and soon outweigh all else. */
static void release_pages(struct worker *worker)
{
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) < 0 ||
        usage.ru_minflt - worker->released_faults < FAULTS_BEFORE_RELEASE)
        return;
    worker->released_faults = usage.ru_minflt;

    g_autoptr(GList) files = g_hash_table_get_values(worker->files);
    for (GList *link = files; link; link = link->next) {
        struct open_file *file = link->data;
        if (file->has_pages)
            elf_file_release_pages(file->elf);
        if (file->has_pages && file->names)
            name_reader_release_pages(file->names);
        file->has_pages = false;
    }
}

static bool serve_one(struct worker *worker)
{
    scoped_fd int fd = -1;
    const Profd__WorkerRequest *request = receive(worker, &fd);
    if (!request)
        return false;

    for (size_t i = 0; i < request->n_forget; i++)
        g_hash_table_remove(worker->files, &request->forget[i]);
    if (request->n_forget > 0)
        malloc_trim(0);
    if (fd >= 0)
        add_file(worker, request->file, g_steal_fd(&fd));
    return answer(worker, request);
}

int worker_main(const char *role)
{
    bool reads_rules = g_strcmp0(role, WORKER_ROLE_RULES) == 0;
    struct ucred daemon;
    socklen_t size = sizeof daemon;
    if ((!reads_rules && g_strcmp0(role, WORKER_ROLE_NAMES) != 0) ||
        getsockopt(SOCKET_FD, SOL_SOCKET, SO_PEERCRED, &daemon, &size) < 0) {
        fputs("profd: " WORKER_FLAG " is for profd's own use: see profd --help\n", stderr);
        return 2;
    }
    prctl(PR_SET_NAME, reads_rules ? "profd-rules" : "profd-names");
    closefrom(STDERR_FILENO + 1);

    g_autoptr(GError) error = NULL;
    if (!sandbox_enter(daemon.pid, &error)) {
        fprintf(stderr, "profd: %s\n", error->message);
        return 1;
    }

    struct worker worker = {
        .reads_rules = reads_rules,
        .requests = framing_new(&profd__worker_request__descriptor, WORKER_MESSAGE_MAX_BYTES),
        .files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, open_file_free),
    };
    while (serve_one(&worker))
        release_pages(&worker);
    /* Exit handlers, such as LeakSanitizer's, need calls that the sandbox refuses. */
    _exit(0);
}
