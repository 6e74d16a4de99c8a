/* The decoder, on records that are whole, in parts, cut short and scrambled. */
#include <string.h>
#include <sys/sysmacros.h>

#include "common/clock.h"
#include "proto/chunk.pb-c.h"
#include "tests/unit/capture/records.h"

#define NOTHING (-1)

static void keep(void *kept, const struct kernel_event *event)
{
    *(struct kernel_event *)kept = *event;
}

static struct kernel_event decode(struct decoder *decoder, const GByteArray *record)
{
    struct kernel_event kept = {.time_ns = NOTHING};
    g_assert_true(decoder_read(decoder, (const void *)record->data, keep, &kept));
    return kept;
}

static void decode_part(struct decoder *decoder, const GByteArray *record)
{
    struct kernel_event kept = {.time_ns = NOTHING};
    g_assert_false(decoder_read(decoder, (const void *)record->data, keep, &kept));
    g_assert_cmpint(kept.time_ns, ==, NOTHING);
}

static void assert_run(const struct stack_run *run, uint64_t address, size_t size, uint8_t fill)
{
    g_assert_cmphex(run->address, ==, address);
    g_assert_cmpuint(run->size, ==, size);
    g_assert_cmpuint(run->bytes[0], ==, fill);
    g_assert_cmpuint(run->bytes[size - 1], ==, fill);
}

static void assert_loss(struct kernel_event seen, uint32_t cause, uint64_t count)
{
    g_assert_cmpint(seen.kind, ==, KERNEL_EVENT_LOSS);
    g_assert_cmpuint(seen.loss.cause, ==, cause);
    g_assert_cmpuint(seen.loss.count, ==, count);
}

static void test_sample(void)
{
    scoped(decoder) decoder = decoder_new(RING_BPF_SAMPLES);
    g_autoptr(GByteArray) record = record_of_bpf(CAPTURE_SAMPLE, 500, 0x7000, 99, 7);
    struct kernel_event seen = decode(decoder, record);
    g_assert_cmpint(seen.kind, ==, KERNEL_EVENT_SAMPLE);
    g_assert_cmpint(seen.time_ns, ==, 500);
    g_assert_cmpuint(seen.pid, ==, RECORD_PID);
    g_assert_cmpuint(seen.tid, ==, RECORD_TID);
    g_assert_cmpuint(strlen(seen.task->thread_name), ==, CAPTURE_NAME_BYTES - 1);
    g_assert_cmpint(seen.sample.weight_ns, ==, RECORD_WEIGHT_NS);
    g_assert_cmpint(seen.sample.stolen_ns, ==, RECORD_STOLEN_NS);
    g_assert_cmpuint(seen.sample.kernel_frame_count, ==, 2);
    g_assert_cmphex(seen.sample.kernel_frames[0], ==, 0xffffffff81000100);
    g_assert_cmphex(seen.sample.kernel_frames[1], ==, 0xffffffff810001ff);
    g_assert_cmphex(seen.sample.user->registers[REGISTER_IP], ==, 0x401000);
    g_assert_cmpuint(seen.sample.user->run_count, ==, 1);
    assert_run(seen.sample.user->runs, 0x7000, 99, 7);
    const struct runtime_section *runtime = &seen.sample.user->runtime;
    g_assert_cmpuint(runtime->kind, ==, RECORD_RUNTIME_KIND);
    g_assert_cmpmem(runtime->bytes, runtime->size, RECORD_RUNTIME_SECTION,
                    sizeof RECORD_RUNTIME_SECTION);
}

static void test_parts_join_their_own_sample_only(void)
{
    scoped(decoder) decoder = decoder_new(RING_BPF_SAMPLES);
    g_autoptr(GByteArray) orphan = record_of_bpf(CAPTURE_PART, 400, 0x1000, 64, 1);
    g_autoptr(GByteArray) part =
        record_of_bpf(CAPTURE_PART, 500, 0x7000, CAPTURE_PART_MAX_BYTES, 2);
    g_autoptr(GByteArray) sample = record_of_bpf(CAPTURE_SAMPLE, 500, 0x20000, 16, 3);
    decode_part(decoder, orphan);
    decode_part(decoder, part);
    const struct user_state *user = decode(decoder, sample).sample.user;
    g_assert_cmpuint(user->run_count, ==, 2);
    assert_run(&user->runs[0], 0x7000, CAPTURE_PART_MAX_BYTES, 2);
    assert_run(&user->runs[1], 0x20000, 16, 3);
    g_assert_cmpuint(decode(decoder, sample).sample.user->run_count, ==, 1);
}

static GByteArray *perf_sample(int64_t time_ns, uint64_t copied)
{
    GByteArray *record = record_begin(PERF_RECORD_SAMPLE, 0);
    PUT(record, uint32_t, RECORD_PID, RECORD_TID);
    PUT(record, uint64_t, time_ns, 0, PERF_SAMPLE_REGS_ABI_64);
    for (uint64_t i = 0; i < REGISTER_COUNT; i++)
        PUT(record, uint64_t, 100 + i);
    return record_end(PUT(record, uint64_t, 16, 0x0505050505050505, 0, copied));
}

static void test_sample_without_bpf(void)
{
    scoped(decoder) decoder = decoder_new(RING_PERF_SAMPLES);
    decoder_set_period(decoder, 1000);
    g_autoptr(GByteArray) after_sleep = perf_sample(50000, 8);
    struct kernel_event seen = decode(decoder, after_sleep);
    g_assert_cmpint(seen.time_ns, ==, 50000);
    g_assert_cmpint(seen.sample.weight_ns, ==, 1000);
    g_assert_cmpuint(seen.sample.user->registers[REGISTER_BX], ==, 101);
    g_assert_cmpuint(seen.sample.user->registers[REGISTER_IP], ==, 108);
    assert_run(seen.sample.user->runs, 107, 8, 5);

    g_autoptr(GByteArray) next = perf_sample(51030, 8);
    g_assert_cmpint(decode(decoder, next).sample.weight_ns, ==, 1030);
    g_autoptr(GByteArray) late = perf_sample(55030, 8);
    g_assert_cmpint(decode(decoder, late).sample.weight_ns, ==, 4000);
    g_autoptr(GByteArray) overlong = perf_sample(56000, 17);
    assert_loss(decode(decoder, overlong), PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED, 1);
}

static struct captured_sample sample_at(struct decoder *decoder, int64_t time_ms)
{
    g_autoptr(GByteArray) record = perf_sample(time_ms * NS_PER_MS, 8);
    return decode(decoder, record).sample;
}

static void test_steal_without_bpf(void)
{
    scoped(decoder) decoder = decoder_new(RING_PERF_SAMPLES);
    decoder_set_period(decoder, 10 * NS_PER_MS);
    sample_at(decoder, 1000);
    decoder_add_steal(decoder, 60 * NS_PER_MS, 600 * NS_PER_MS);
    struct captured_sample late = sample_at(decoder, 1060);
    g_assert_cmpint(late.weight_ns, ==, 10 * NS_PER_MS);
    g_assert_cmpint(late.stolen_ns, ==, 50 * NS_PER_MS);
    for (int i = 0; i < 20; i++) {
        struct captured_sample sample = sample_at(decoder, 1070 + 10 * i);
        g_assert_cmpint(sample.stolen_ns, ==, i < 10 ? NS_PER_MS : 0);
        g_assert_cmpint(sample.weight_ns + sample.stolen_ns, ==, 10 * NS_PER_MS);
    }
}

static GByteArray *mapping_record(uint32_t pid, uint64_t size)
{
    /* The kernel leaves this flag set after it has written to an event that asks for build-ids. */
    GByteArray *record = record_begin(PERF_RECORD_MMAP2, PERF_RECORD_MISC_MMAP_BUILD_ID);
    PUT(record, uint32_t, pid, pid);
    PUT(record, uint64_t, 0x400000, size, 0x2000);
    PUT(record, uint32_t, 8, 1);
    PUT(record, uint64_t, 77, 9, 0);
    record_put_string(record, "/bin/true");
    return record_end_at(record, 600);
}

static void test_mapping(void)
{
    scoped(decoder) decoder = decoder_new(RING_SIDEBAND);
    g_autoptr(GByteArray) record = mapping_record(RECORD_PID, 0x3000);
    struct kernel_event seen = decode(decoder, record);
    g_assert_cmpint(seen.kind, ==, KERNEL_EVENT_MAPPING);
    g_assert_cmpint(seen.time_ns, ==, 600);
    g_assert_cmphex(seen.mapping.end, ==, 0x403000);
    g_assert_cmphex(seen.mapping.offset, ==, 0x2000);
    g_assert_cmpuint(seen.mapping.device, ==, makedev(8, 1));
    g_assert_cmpuint(seen.mapping.inode, ==, 77);
    g_assert_cmpstr(seen.mapping.path, ==, "/bin/true");

    g_autoptr(GByteArray) outsider = mapping_record(0, 0x3000);
    g_assert_cmpint(decode(decoder, outsider).time_ns, ==, NOTHING);
    g_autoptr(GByteArray) wrapping = mapping_record(RECORD_PID, UINT64_MAX);
    assert_loss(decode(decoder, wrapping), PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND, 1);
}

static void test_fork_and_exec(void)
{
    scoped(decoder) decoder = decoder_new(RING_SIDEBAND);
    g_autoptr(GByteArray) fork = record_begin(PERF_RECORD_FORK, 0);
    PUT(fork, uint32_t, 10, 20, 11, 21, 0, 0);
    struct kernel_event seen = decode(decoder, record_end_at(fork, 700));
    g_assert_cmpint(seen.kind, ==, KERNEL_EVENT_FORK);
    g_assert_true(seen.pid == 10 && seen.tid == 11);
    g_assert_true(seen.parent.pid == 20 && seen.parent.tid == 21);

    g_autoptr(GByteArray) exec = record_begin(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    record_put_string(PUT(exec, uint32_t, 10, 10), "make");
    seen = decode(decoder, record_end_at(exec, 800));
    g_assert_cmpint(seen.kind, ==, KERNEL_EVENT_EXEC);
    g_assert_cmpstr(seen.name, ==, "make");
}

static void test_losses_are_counted_once(void)
{
    g_autoptr(GByteArray) lost = record_begin(PERF_RECORD_LOST, 0);
    record_end_at(PUT(lost, uint64_t, 1, 12), 900);
    scoped(decoder) sideband = decoder_new(RING_SIDEBAND);
    assert_loss(decode(sideband, lost), PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND, 12);
    scoped(decoder) perf = decoder_new(RING_PERF_SAMPLES);
    assert_loss(decode(perf, lost), PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL, 12);
    scoped(decoder) bpf = decoder_new(RING_BPF_SAMPLES);
    g_assert_cmpint(decode(bpf, lost).time_ns, ==, NOTHING);
}

static void test_cut_sample_is_a_loss(void)
{
    scoped(decoder) decoder = decoder_new(RING_BPF_SAMPLES);
    g_autoptr(GByteArray) record = record_of_bpf(CAPTURE_SAMPLE, 500, 0x7000, 100, 7);
    while (record->len > sizeof(struct perf_event_header)) {
        record_end(g_byte_array_set_size(record, record->len - 8));
        assert_loss(decode(decoder, record), PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED, 1);
    }
}

static void test_scrambled_sample_stays_in_its_record(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        scoped(decoder) decoder = decoder_new(round % 2 ? RING_BPF_SAMPLES : RING_PERF_SAMPLES);
        g_autoptr(GByteArray) record =
            round % 2 ? record_of_bpf(CAPTURE_SAMPLE, 500, 0x7000, 32, 7) : perf_sample(500, 8);
        for (int i = 0; i < 4; i++)
            record->data[g_rand_int_range(random, 8, (int)record->len)] = g_rand_int(random);
        struct kernel_event seen = {0};
        decoder_read(decoder, (const void *)record->data, keep, &seen);
        const struct user_state *user = seen.kind == KERNEL_EVENT_SAMPLE ? seen.sample.user : NULL;
        for (size_t i = 0; user && i < user->run_count; i++)
            g_assert_cmpuint(user->runs[i].bytes - record->data + user->runs[i].size, <=,
                             record->len);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/decoder/sample", test_sample);
    g_test_add_func("/decoder/parts", test_parts_join_their_own_sample_only);
    g_test_add_func("/decoder/without-bpf", test_sample_without_bpf);
    g_test_add_func("/decoder/steal-without-bpf", test_steal_without_bpf);
    g_test_add_func("/decoder/mapping", test_mapping);
    g_test_add_func("/decoder/fork-and-exec", test_fork_and_exec);
    g_test_add_func("/decoder/losses", test_losses_are_counted_once);
    g_test_add_func("/decoder/cut", test_cut_sample_is_a_loss);
    g_test_add_func("/decoder/scrambled", test_scrambled_sample_stays_in_its_record);
    return g_test_run();
}
