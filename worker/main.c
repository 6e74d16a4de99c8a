/*
 * profd-worker: all parsing of ELF, of DWARF and of a process's memory happens in this program,
 * inside a sandbox. It answers requests on its standard input, a socket, until the socket is
 * closed.
 */
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/runtime-id.h"
#include "proto/worker.pb-c.h"
#include "worker/arch/arch.h"
#include "worker/elf/embedded-images.h"
#include "worker/elf/jit-file.h"
#include "worker/elf/part-ranges.h"
#include "worker/elf/python-file.h"
#include "worker/jit/jit-reader.h"
#include "worker/memory/page-comparison.h"
#include "worker/names/name-reader.h"
#include "worker/out-of-memory.h"
#include "worker/protocol/channel.h"
#include "worker/protocol/launch.h"
#include "worker/rules/rule-reader.h"
#include "worker/sandbox.h"

#define SOCKET_FD STDIN_FILENO
/* A reply stops growing at this size, and the daemon asks again for the remaining offsets. */
#define SYMBOL_INFOS_ENOUGH_BYTES (256u << 10)
/* It also stops after this many queries for debug files, because the daemon limits them. */
#define DEBUG_QUERIES_ENOUGH 16
/* Mapped pages are released after this many page faults. Each fault maps 64 KB or more of a
 * file. */
#define FAULTS_BEFORE_RELEASE 64
/* Decompressed DWARF may take three quarters of the heap, which leaves room for indexes. The daemon
 * restarts a worker that runs out with a larger heap, of up to this size. */
#define REGROWN_HEAP_BYTES (128u << 20)

struct worker {
    bool reads_rules;
    struct dwarf_policy dwarf_policy;
    bool has_borrowed_file;     /* the file, or its debug file, must be closed after this reply */
    unsigned debug_query_count; /* for this request */
    struct framing *requests;
    GHashTable *files;    /* struct open_file by id */
    long released_faults; /* the count of page faults when pages were last released */
};

struct open_file {
    uint64_t id;
    struct elf_file *elf; /* NULL for an archive, in which only embedded images are looked for */
    int archive_fd;
    struct rule_reader *rules;
    struct name_reader *names;
    bool has_pages;
    bool is_described;
};

static void open_file_free(void *pointer)
{
    struct open_file *file = pointer;
    g_clear_pointer(&file->rules, rule_reader_free);
    g_clear_pointer(&file->names, name_reader_free);
    g_clear_pointer(&file->elf, elf_file_free);
    fd_close(&file->archive_fd);
    g_free(file);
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

    struct worker *worker = context;
    worker->debug_query_count++;
    int fd = -1;
    const Profd__WorkerRequest *answer = channel_send(SOCKET_FD, &reply.base, -1)
                                             ? channel_await(SOCKET_FD, worker->requests, &fd)
                                             : NULL;
    worker->has_borrowed_file |= answer && answer->is_borrowed;
    return fd;
}

/* Takes ownership of `fd`. */
static void add_file(struct worker *worker, uint64_t id, int fd, uint64_t image_start)
{
    scoped_fd int archive_fd = worker->reads_rules && !image_start ? dup(fd) : -1;
    struct elf_file *elf = elf_file_open_at(fd, image_start, NULL);
    if (!elf && archive_fd < 0)
        return;
    struct open_file *file = g_new(struct open_file, 1);
    *file = (struct open_file){.id = id, .elf = elf, .archive_fd = -1};
    if (!elf)
        file->archive_fd = g_steal_fd(&archive_fd);
    else if (worker->reads_rules)
        file->rules = rule_reader_new(elf, ask_for_debug_file, worker);
    else
        file->names = name_reader_new(elf, worker->dwarf_policy, ask_for_debug_file, worker);
    g_hash_table_replace(worker->files, &file->id, file);
}

/* Returns `memory`, which will be freed with `owned`. */
static void *free_later(GPtrArray *owned, void *memory)
{
    g_ptr_array_add(owned, memory);
    return memory;
}

static Profd__WorkerFrame *encode_frame(GPtrArray *owned, const struct read_frame *read)
{
    Profd__WorkerFrame *frame = free_later(owned, g_new(Profd__WorkerFrame, 1));
    profd__worker_frame__init(frame);
    frame->name = free_later(owned, g_strdup(read->name));
    frame->signature = free_later(owned, g_strdup(read->signature));
    frame->is_public = read->is_public;
    frame->function_file = free_later(owned, g_strdup(read->function_file));
    frame->file = free_later(owned, g_strdup(read->file));
    frame->address = read->address;
    frame->size = read->size;
    frame->function_line = read->function_line;
    frame->line = read->line;
    frame->debug_info = read->debug_info;
    return frame;
}

static void add_symbol_infos(const struct worker *worker, Profd__WorkerReply *reply,
                             GPtrArray *owned, struct name_reader *reader, bool by_address,
                             const uint64_t *offsets, size_t count)
{
    reply->symbol_infos = free_later(owned, g_new(Profd__WorkerSymbolInfo *, count));
    size_t bytes = 0;
    for (size_t i = 0; i < count && bytes < SYMBOL_INFOS_ENOUGH_BYTES &&
                       worker->debug_query_count < DEBUG_QUERIES_ENOUGH;
         i++) {
        Profd__WorkerSymbolInfo *symbol_info = free_later(owned, g_new(Profd__WorkerSymbolInfo, 1));
        profd__worker_symbol_info__init(symbol_info);
        const struct read_frame *frames =
            (by_address ? name_reader_read_address : name_reader_read)(reader, offsets[i],
                                                                       &symbol_info->n_frames);
        symbol_info->frames = free_later(owned, g_new(Profd__WorkerFrame *, symbol_info->n_frames));
        for (size_t depth = 0; depth < symbol_info->n_frames; depth++)
            symbol_info->frames[depth] = encode_frame(owned, &frames[depth]);
        reply->symbol_infos[reply->n_symbol_infos++] = symbol_info;
        bytes += profd__worker_symbol_info__get_packed_size(symbol_info);
    }
    reply->has_read_dwarf = name_reader_has_dwarf(reader);
}

static void add_segments(Profd__WorkerReply *reply, GPtrArray *owned, const struct elf_file *elf)
{
    reply->segments = free_later(owned, g_new(Profd__WorkerSegment *, CODE_SEGMENTS_MAX));
    for (guint i = 0; i < elf->segments->len && reply->n_segments < CODE_SEGMENTS_MAX; i++) {
        const GElf_Phdr *header = &g_array_index(elf->segments, GElf_Phdr, i);
        if (!(header->p_flags & PF_X))
            continue;
        Profd__WorkerSegment *segment = free_later(owned, g_new(Profd__WorkerSegment, 1));
        profd__worker_segment__init(segment);
        segment->offset = header->p_offset;
        segment->size = header->p_filesz;
        segment->address = header->p_vaddr;
        reply->segments[reply->n_segments++] = segment;
    }
}

static void add_runtime(Profd__WorkerReply *reply, GPtrArray *owned, const struct elf_file *elf)
{
    struct python_file python;
    if (!arch_is_native(elf))
        return;
    if (python_file_read(elf, &python)) {
        reply->runtime = RUNTIME_PYTHON;
        reply->runtime_version = python.minor;
    } else if ((reply->runtime = jit_file_runtime(elf))) {
        GBytes *symbols = jit_file_list_symbols(elf, reply->runtime);
        reply->runtime_symbols.data =
            free_later(owned, g_bytes_unref_to_data(symbols, &reply->runtime_symbols.len));
    }
}

static void add_ranges(Profd__WorkerReply *reply, GPtrArray *owned, const struct elf_file *elf)
{
    g_autoptr(GArray) ranges = part_ranges_list(elf);
    reply->ranges = free_later(owned, g_new(Profd__WorkerRange *, ranges->len));
    for (guint i = 0; i < ranges->len; i++) {
        const struct part_range *listed = &g_array_index(ranges, struct part_range, i);
        Profd__WorkerRange *range = free_later(owned, g_new(Profd__WorkerRange, 1));
        profd__worker_range__init(range);
        range->offset = elf->start + listed->offset;
        range->size = listed->size;
        range->part = listed->part;
        reply->ranges[reply->n_ranges++] = range;
    }
}

static void add_images(Profd__WorkerReply *reply, GPtrArray *owned, const struct open_file *file,
                       const uint64_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        reply->has_foreign_offsets |= !embedded_images_is_own_code(file->elf, offsets[i]);
    g_autoptr(GArray) images = embedded_images_find(file->elf ? file->elf->fd : file->archive_fd,
                                                    file->elf, offsets, count);
    reply->images = free_later(owned, g_new(Profd__WorkerImage *, images->len));
    for (guint i = 0; i < images->len; i++) {
        const struct embedded_image *found = &g_array_index(images, struct embedded_image, i);
        Profd__WorkerImage *image = free_later(owned, g_new(Profd__WorkerImage, 1));
        profd__worker_image__init(image);
        image->start = found->start;
        image->end = found->end;
        image->code_start = found->code_start;
        image->code_end = found->code_end;
        reply->images[reply->n_images++] = image;
    }
}

static bool send_reply(struct worker *worker, const Profd__WorkerReply *reply,
                       const struct open_file *file)
{
    bool is_sent = channel_send(SOCKET_FD, &reply->base, -1);
    if (file && worker->has_borrowed_file)
        g_hash_table_remove(worker->files, &file->id);
    return is_sent;
}

static bool answer(struct worker *worker, const Profd__WorkerRequest *request)
{
    /* The offsets are copied, because asking for a debug file invalidates `request`. */
    size_t count = request->n_offsets;
    bool by_address = request->by_address;
    worker->has_borrowed_file = request->is_borrowed;
    worker->debug_query_count = 0;
    g_autofree uint64_t *offsets = g_memdup2(request->offsets, count * sizeof *offsets);
    struct open_file *file = g_hash_table_lookup(worker->files, &request->file);

    g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free);
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    if (file && worker->reads_rules && !(file->elf && file->elf->start))
        add_images(&reply, owned, file, offsets, count);
    reply.unreadable = !file || !file->elf;
    if (!file || !file->elf)
        return send_reply(worker, &reply, file);

    reply.build_id = file->elf->build_id;
    if (!file->is_described) {
        add_segments(&reply, owned, file->elf);
        add_runtime(&reply, owned, file->elf);
        reply.is_debug_file = file->elf->is_debug_file;
        reply.is_cut_short = file->elf->is_cut_short;
        reply.has_own_dwarf = elf_file_has_dwarf(file->elf);
    }
    if (request->is_borrowed)
        add_ranges(&reply, owned, file->elf);
    file->has_pages = file->is_described = true;
    if (worker->reads_rules)
        reply.rules = (Profd__Rules *)rule_reader_read(file->rules, offsets, count);
    else
        add_symbol_infos(worker, &reply, owned, file->names, by_address, offsets, count);
    return send_reply(worker, &reply, file);
}

/* Drops the resident pages of mapped files. They count as the worker's memory, and would soon be
 * most of it. */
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
    const Profd__WorkerRequest *request = channel_await(SOCKET_FD, worker->requests, &fd);
    if (!request)
        return false;

    for (size_t i = 0; i < request->n_files_to_close; i++)
        g_hash_table_remove(worker->files, &request->files_to_close[i]);
    if (request->n_files_to_close > 0)
        malloc_trim(0);
    if (fd >= 0)
        add_file(worker, request->file, g_steal_fd(&fd), request->image_start);
    return answer(worker, request);
}

/* The first request brings the process's memory, which is all that this worker ever gets. */
static void serve_process(struct framing *requests)
{
    int fd = -1;
    const Profd__WorkerRequest *request = channel_await(SOCKET_FD, requests, &fd);
    if (!request || !request->jit || !request->jit->start)
        return;
    scoped(jit_reader) reader = jit_reader_new(request->jit->start, fd);
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    do
        reply.jit = (Profd__JitReply *)jit_reader_answer(reader, request->jit);
    while (channel_send(SOCKET_FD, &reply.base, -1) &&
           (request = channel_await(SOCKET_FD, requests, NULL)) && request->jit);
}

static void serve_comparison(struct framing *requests)
{
    scoped_fd int file_fd = -1;
    scoped_fd int memory_fd = -1;
    Profd__WorkerReply reply = PROFD__WORKER_REPLY__INIT;
    if (!channel_await(SOCKET_FD, requests, &file_fd) || !channel_send(SOCKET_FD, &reply.base, -1))
        return;
    const Profd__WorkerRequest *request = channel_await(SOCKET_FD, requests, &memory_fd);
    const Profd__WorkerComparison *asked = request ? request->comparison : NULL;
    if (!asked)
        return;
    struct page_comparison comparison = {asked->start, asked->end, asked->probe, asked->offset,
                                         asked->is_offset_estimated};
    g_autoptr(GBytes) bits = page_comparison_run(&comparison, memory_fd, file_fd);
    Profd__WorkerEqualPages pages = PROFD__WORKER_EQUAL_PAGES__INIT;
    if (bits) {
        pages.bits.data = (void *)g_bytes_get_data(bits, &pages.bits.len);
        pages.offset = comparison.offset;
        reply.equal_pages = &pages;
    }
    /* The daemon takes an exit for a crash, so the worker waits to be stopped. */
    if (channel_send(SOCKET_FD, &reply.base, -1))
        channel_await(SOCKET_FD, requests, NULL);
}

int main(int argc, char **argv)
{
    const char *const roles[] = {WORKER_ROLE_RULES, WORKER_ROLE_NAMES,   WORKER_ROLE_LINES,
                                 WORKER_ROLE_JIT,   WORKER_ROLE_COMPARE, NULL};
    struct ucred parent;
    socklen_t size = sizeof parent;
    bool has_socket = getsockopt(SOCKET_FD, SOL_SOCKET, SO_PEERCRED, &parent, &size) == 0;
    if (has_socket && argc == 2 && g_str_equal(argv[1], WORKER_VERSION_QUERY))
        _exit(dprintf(SOCKET_FD, "%s", PROFD_VERSION) < 0);
    if (!has_socket || argc != 3 || !g_strv_contains(roles, argv[1])) {
        fputs("profd-worker: this program is started by profd, not by hand: see profd(8)\n",
              stderr);
        return 2;
    }
    const char *role = argv[1];
    g_autofree char *name = g_strconcat("profd-", role, NULL);
    prctl(PR_SET_NAME, name);
    out_of_memory_report_to(SOCKET_FD);
    closefrom(STDERR_FILENO + 1);

    g_autoptr(GError) error = NULL;
    uint64_t heap_bytes = g_ascii_strtoull(argv[2], NULL, 10);
    if (!sandbox_enter(parent.pid, heap_bytes, &error)) {
        fprintf(stderr, "profd-worker: %s\n", error->message);
        return 1;
    }

    struct worker worker = {
        .reads_rules = g_str_equal(role, WORKER_ROLE_RULES),
        .dwarf_policy = {.reads_dwarf = g_str_equal(role, WORKER_ROLE_LINES),
                         .inflated_max_bytes = MAX(heap_bytes, REGROWN_HEAP_BYTES) / 4 * 3},
        .requests = framing_new(&profd__worker_request__descriptor, WORKER_MESSAGE_MAX_BYTES),
        .files = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, open_file_free),
    };
    if (g_str_equal(role, WORKER_ROLE_JIT))
        serve_process(worker.requests);
    else if (g_str_equal(role, WORKER_ROLE_COMPARE))
        serve_comparison(worker.requests);
    else
        while (serve_one(&worker))
            release_pages(&worker);
    /* Exit handlers, such as LeakSanitizer's, need system calls that the sandbox refuses. */
    _exit(0);
}
