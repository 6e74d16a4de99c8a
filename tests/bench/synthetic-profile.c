/* synthetic-profile SAMPLES STACKS: writes to standard output a saved profile of a busy machine,
 * with that many samples over about that many distinct stacks. Every stack starts in "main". */
#include <stdio.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/stream-file.h"

#define PROCESSES 64
#define FUNCTIONS 5000
#define CALL_SITES 4
#define CPUS 16
#define PERIOD_NS NS_PER_MS
#define START_NS (INT64_C(1772373600) * NS_PER_S)
#define FRAME_SAMPLES 4096
#define ZSTD_LEVEL 3

struct generator {
    GRand *random;
    struct dictionary *dictionary;
    struct batch *batch;
    uint32_t locations[FUNCTIONS][CALL_SITES];
    uint32_t threads[PROCESSES];
};

static void add_function(struct generator *generator, uint32_t module, uint32_t number)
{
    struct dictionary *dictionary = generator->dictionary;
    g_autofree char *name = number ? g_strdup_printf("handle_step_%u", number) : g_strdup("main");
    struct function_entry function = {
        .address = (uint64_t)(number + 1) * 256,
        .module = module,
        .name = dictionary_add_string(dictionary, name),
        .file = dictionary_add_string(dictionary, "src/server.c"),
        .line = 1 + number * 10,
        .size = 256,
        .debug_info = DEBUG_INFO_PRESENT,
    };
    for (uint32_t site = 0; site < CALL_SITES; site++) {
        struct source_frame frame = {dictionary_add_function(dictionary, &function), function.file,
                                     function.line + 1 + site};
        uint32_t location = dictionary_add_location(dictionary, module, function.address + site);
        dictionary_name_location(dictionary, location, &frame, 1);
        generator->locations[number][site] = location;
    }
}

static void add_process(struct generator *generator, uint32_t number)
{
    struct dictionary *dictionary = generator->dictionary;
    g_autofree char *name = g_strdup_printf("server%u", number % 8);
    struct process_entry process = {.start_ns = START_NS,
                                    .since_ns = START_NS,
                                    .pid = 100 + number,
                                    .name = dictionary_add_string(dictionary, name)};
    struct thread_entry thread = {.process = dictionary_add_process(dictionary, &process),
                                  .tid = process.pid,
                                  .name = process.name};
    generator->threads[number] = dictionary_add_thread(dictionary, &thread);
    struct event start = {.kind = EVENT_START, .time_ns = START_NS, .process = thread.process};
    g_array_append_val(generator->batch->events, start);
}

/* Builds a stack of 10 to 30 calls by walking down a call graph, mostly taking each function's
 * usual call. */
static uint32_t add_stack(struct generator *generator)
{
    uint32_t stack = 0;
    uint32_t function = 0;
    for (int depth = g_rand_int_range(generator->random, 10, 31); depth > 0; depth--) {
        uint32_t site = g_rand_int_range(generator->random, 0, 5 * CALL_SITES);
        site = site < CALL_SITES ? site : 0;
        stack = dictionary_add_stack(generator->dictionary, stack,
                                     generator->locations[function][site]);
        function = 1 + (function * 2654435761U + site * 40503) % (FUNCTIONS - 1);
    }
    return stack;
}

static void flush(struct file_packer *packer, GByteArray *records)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    file_packer_pack(packer, records, packed);
    fwrite(packed->data, 1, packed->len, stdout);
    g_byte_array_set_size(records, 0);
}

static void write_profile(struct generator *generator, int64_t samples, int stack_count)
{
    g_autofree uint32_t *stacks = g_new(uint32_t, stack_count);
    for (int i = 0; i < stack_count; i++)
        stacks[i] = add_stack(generator);

    scoped(file_packer) packer = file_packer_new(ZSTD_LEVEL);
    scoped(chunk_writer) writer = chunk_writer_new(0);
    g_autoptr(GByteArray) records = g_byte_array_new();
    Profd__Header header = PROFD__HEADER__INIT;
    header.version = STREAM_VERSION;
    header.cpu_count = CPUS;
    header.frequency_hz = NS_PER_S / PERIOD_NS;
    header.since_ns = START_NS;
    framing_append_header(records, &header);
    for (int64_t i = 0; i < samples; i++) {
        int pick = g_rand_int_range(generator->random, 0, stack_count);
        struct sample sample = {.time_ns = START_NS + i * PERIOD_NS / CPUS,
                                .weight_ns = PERIOD_NS,
                                .thread = generator->threads[pick % PROCESSES],
                                .stack = stacks[pick]};
        if (g_array_append_val(generator->batch->samples, sample)->len < FRAME_SAMPLES &&
            i + 1 < samples)
            continue;
        chunk_writer_write(writer, generator->dictionary, generator->batch, records);
        batch_clear(generator->batch);
        flush(packer, records);
    }
    Profd__End end = PROFD__END__INIT;
    end.until_ns = START_NS + samples * PERIOD_NS / CPUS;
    framing_append_end(records, &end);
    flush(packer, records);
}

int main(int argc, char **argv)
{
    gint64 samples;
    gint64 stacks;
    if (argc != 3 || !g_ascii_string_to_signed(argv[1], 10, 1, INT32_MAX, &samples, NULL) ||
        !g_ascii_string_to_signed(argv[2], 10, 1, INT32_MAX, &stacks, NULL)) {
        fputs("usage: synthetic-profile SAMPLES STACKS > FILE\n", stderr);
        return 2;
    }
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    scoped(dictionary) dictionary = dictionary_new();
    scoped(batch) batch = batch_new();
    struct generator generator = {.random = random, .dictionary = dictionary, .batch = batch};
    struct module_entry module = {.kind = MODULE_FILE,
                                  .path = dictionary_add_string(dictionary, "/opt/server")};
    for (uint32_t number = 0; number < FUNCTIONS; number++)
        add_function(&generator, dictionary_add_module(dictionary, &module), number);
    for (uint32_t number = 0; number < PROCESSES; number++)
        add_process(&generator, number);
    write_profile(&generator, samples, (int)stacks);
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
