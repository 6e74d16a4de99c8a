/* Code objects: their line tables, their names, and how processes share the memory for them. */
#include "common/clock.h"
#include "daemon/runtimes/python/code-store.h"
#include "tests/unit/runtimes/python-records.h"

#define STORE_BYTES (1u << 20)
#define UID 1000

static void assert_lines(unsigned minor, const char *hex, bool is_cut, const char *expected)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    for (; *hex; hex += 2) {
        uint8_t byte = g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1]);
        g_byte_array_append(bytes, &byte, 1);
    }
    uint32_t last;
    g_autoptr(GArray) ranges = python_lines_decode(
        &(struct encoded_lines){minor, 2, bytes->data, bytes->len, is_cut}, &last);
    const struct line_range *all = (void *)ranges->data;
    g_autoptr(GString) found = g_string_new(NULL);
    for (int64_t position = -2, line = -1; position < 40; position += 2)
        if (line != all[python_lines_find(all, ranges->len, position)].line) {
            line = all[python_lines_find(all, ranges->len, position)].line;
            g_string_append_printf(found, "%d:%d ", (int)position, (int)line);
        }
    g_string_append_printf(found, "last %u", last);
    g_assert_cmpstr(found->str, ==, expected);
}

/* One function, whose lines go back once and then jump by 200, as three versions encode it. */
static void test_each_format_of_line_table(void)
{
    assert_lines(9, "0001020102ff04020a7f004b", false, "-2:2 0:3 2:4 4:3 8:5 18:207 last 207");
    assert_lines(10, "0201020104ff0a020201007f044a", false,
                 "-2:2 0:3 2:4 4:3 8:5 18:6 20:207 24:0 last 207");
    assert_lines(12, "8000d8090ad8090af103010a0b8041e30d0e89018851f00248030504f05206000c0d8048",
                 false, "-2:2 2:3 4:4 6:3 12:5 26:6 28:207 32:0 last 207");
}

static void test_no_line_is_guessed(void)
{
    assert_lines(9, "00010201", true, "-2:2 0:3 2:0 last 3");
    assert_lines(10, "020102800201", false, "-2:2 0:3 2:0 4:4 6:0 last 4");
    assert_lines(12, "d8090af8d8090a", false, "-2:2 0:3 2:0 4:4 6:0 last 4");
    assert_lines(12, "d8090af052", true, "-2:2 0:3 2:0 last 3");
    assert_lines(12, "d8090a00d8090a", false, "-2:2 0:3 2:0 last 3");
}

static struct python_code *read_code(const GByteArray *record)
{
    return python_code_new(&(struct runtime_section){0, record->len, record->data}, UID,
                           &(uint64_t){0});
}

static void assert_name(const char *bytes, size_t size, uint8_t width, const char *expected)
{
    g_autofree char *filler = g_strnfill(size, 'x');
    g_autoptr(GByteArray) record = python_code_record(1, filler);
    ((struct python_code_record *)record->data)->name.width = width;
    memcpy(record->data + sizeof(struct python_code_record), bytes, size);
    struct python_code *code = read_code(record);
    g_assert_cmpstr(code ? code->function.name : NULL, ==, expected);
    g_clear_pointer(&code, python_code_free);
}

static void test_names_become_utf8(void)
{
    assert_name("caf\xe9", 4, 1, "café");
    assert_name("\xf7\x4e", 2, 2, "价");
    assert_name("\x0d\xf4\x01\x00", 4, 4, "🐍");
    assert_name("a\0\xe9\xdc", 4, 2, "a\xe9"); /* a byte of a path that is not UTF-8 */
    assert_name("a\0b", 3, 1,
                "a\xef\xbf\xbd"
                "b");
    assert_name("\xff\xff\xff\xff", 4, 4, "\xef\xbf\xbd");
    assert_name("abc", 3, 3, NULL);
    assert_name("abc", 3, 0, NULL);
}

static uint32_t line_count_of(const char *name, uint32_t flags)
{
    g_autoptr(GByteArray) record = python_code_record(1, name);
    ((struct python_code_record *)record->data)->flags = flags;
    struct python_code *code = read_code(record);
    uint32_t count = code->function.line_count;
    python_code_free(code);
    return count;
}

static void test_top_level_code_has_no_extent(void)
{
    g_assert_cmpuint(line_count_of("Order.price", 1), ==, 2);
    g_assert_cmpuint(line_count_of("main.<locals>.<lambda>", 1), ==, 2);
    g_assert_cmpuint(line_count_of("<module>", 0), ==, 0);
    g_assert_cmpuint(line_count_of("Settings", 0), ==, 0);
    g_assert_cmpuint(line_count_of("Settings.__annotate__", 1), ==, 0);
    g_assert_cmpuint(line_count_of("<dictcomp>", 1), ==, 0);
}

static void add(struct python_code_store *store, uint32_t pid, uint32_t uid, uint64_t id,
                const char *name)
{
    g_autoptr(GByteArray) record = python_code_record(id, name);
    struct kernel_event event = python_code_event(record, pid, uid);
    python_code_store_add(store, &event);
}

static struct location *hold(struct python_code_store *store, uint32_t pid, uint64_t id,
                             int64_t time_ns)
{
    struct python_process_codes *process = python_code_store_sampled(store, pid, PYTHON_START_NS);
    return process ? python_code_store_hold(process, id, 2, time_ns) : NULL;
}

static const char *name_of(struct python_code_store *store, uint32_t pid, uint64_t id)
{
    struct location *location = hold(store, pid, id, 0);
    if (!location)
        return NULL;
    python_code_store_release(location);
    return location->symbol_info->frames[0].function->name;
}

static void test_an_id_belongs_to_its_process(void)
{
    struct python_code_store *store = python_code_store_new(STORE_BYTES);
    add(store, 1, UID, 7, "mine");
    add(store, 2, UID, 7, "theirs");
    add(store, 2, UID, 8, "mine");
    add(store, 3, UID + 1, 7, "mine");
    g_assert_cmpstr(name_of(store, 1, 7), ==, "mine");
    g_assert_cmpstr(name_of(store, 2, 7), ==, "theirs");
    g_assert_null(name_of(store, 1, 8));
    g_assert_null(python_code_store_sampled(store, 1, PYTHON_START_NS + 1));
    /* Only one user's processes share a code object. */
    g_assert_true(name_of(store, 1, 7) == name_of(store, 2, 8));
    g_assert_true(name_of(store, 1, 7) != name_of(store, 3, 7));
    python_code_store_free(store);
}

static void test_a_flood_costs_only_its_own_names(void)
{
    struct python_code_store *store = python_code_store_new(STORE_BYTES);
    add(store, 1, UID, 1, "before");
    for (uint64_t id = 1; id <= 20000; id++) {
        g_autofree char *name = g_strdup_printf("flood%u", (unsigned)id);
        add(store, 2, UID, id, name);
        g_assert_cmpstr(name_of(store, 2, id), ==, name);
        g_assert_cmpstr(name_of(store, 2, 1), ==, "flood1");
        g_assert_cmpuint(python_code_store_bytes(store), <, STORE_BYTES);
    }
    g_assert_null(name_of(store, 2, 2));
    for (uint64_t id = 2; id <= 200; id++) {
        g_autofree char *name = g_strdup_printf("after%u", (unsigned)id);
        add(store, 1, UID, id, name);
        add(store, 3, UID + 1, id, name);
    }
    g_assert_cmpstr(name_of(store, 1, 1), ==, "before");
    g_assert_cmpstr(name_of(store, 1, 2), ==, "after2");
    g_assert_cmpstr(name_of(store, 3, 2), ==, "after2");
    python_code_store_free(store);
}

/* Returns how many of the long, new names that the process sends at once are kept. */
static unsigned flood(struct python_code_store *store, uint32_t pid, uint32_t uid)
{
    for (unsigned id = 1; id <= 1000; id++) {
        g_autofree char *name = g_strdup_printf("%01000u", 1000 * pid + id);
        add(store, pid, uid, id, name);
    }
    struct python_process_codes *process = python_code_store_sampled(store, pid, PYTHON_START_NS);
    unsigned kept = 0;
    for (struct location *each; (each = python_code_store_hold(process, kept + 1, 0, 0)); kept++)
        python_code_store_release(each);
    return kept;
}

static void test_new_names_are_rationed(void)
{
    struct python_code_store *store = python_code_store_new(64 * (size_t)STORE_BYTES);
    unsigned of_process = flood(store, 1, UID);
    g_assert_true(of_process > 400 && of_process < 500);
    for (int i = 0; i < 3; i++)
        python_code_store_sampled(store, 1, PYTHON_START_NS);
    add(store, 1, UID, 2000, "after some samples");
    g_assert_nonnull(name_of(store, 1, 2000));

    g_assert_cmpuint(flood(store, 2, UID), ==, of_process);
    unsigned of_forks = 0;
    for (uint32_t pid = 3; pid < 20; pid++)
        of_forks += flood(store, pid, UID);
    g_assert_cmpuint(of_forks, <, 3 * (size_t)of_process);
    g_assert_cmpuint(flood(store, 20, UID + 1), ==, of_process);
    python_code_store_free(store);
}

static void test_code_lives_as_long_as_it_is_needed(void)
{
    struct python_code_store *store = python_code_store_new(STORE_BYTES);
    add(store, 1, UID, 1, "idle");
    add(store, 1, UID, 2, "busy");
    python_code_store_sweep(store, PYTHON_RESEND_NS);
    g_assert_nonnull(name_of(store, 1, 1));
    struct location *pending = hold(store, 1, 2, PYTHON_RESEND_NS);
    python_code_store_sweep(store, 2 * PYTHON_RESEND_NS);
    g_assert_null(name_of(store, 1, 1));
    g_assert_nonnull(name_of(store, 1, 2));

    python_code_store_forget(store, 1);
    g_assert_cmpuint(pending->symbol_info->frames[0].line, ==, 11);
    python_code_store_release(pending);
    g_assert_cmpuint(python_code_store_bytes(store), ==, 0);
    python_code_store_free(store);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/python/lines/formats", test_each_format_of_line_table);
    g_test_add_func("/python/lines/none", test_no_line_is_guessed);
    g_test_add_func("/python/code/names", test_names_become_utf8);
    g_test_add_func("/python/code/top-level", test_top_level_code_has_no_extent);
    g_test_add_func("/python/store/ids", test_an_id_belongs_to_its_process);
    g_test_add_func("/python/store/flood", test_a_flood_costs_only_its_own_names);
    g_test_add_func("/python/store/rationed", test_new_names_are_rationed);
    g_test_add_func("/python/store/lifetime", test_code_lives_as_long_as_it_is_needed);
    return g_test_run();
}
