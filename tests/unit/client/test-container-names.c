/* Names containers for screens, and checks that --container takes each name. */
#include "client/model/container-names.h"
#include "common/selection.h"

#define ONE "111111111111aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define TWO "222222222222aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define LIKE_ONE "111111111111bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"

/* A process entry, in time order. */
struct row {
    const char *id;
    const char *host_name;
    const char *shown;
    bool is_idle;
};

static void check(const struct row *rows, uint32_t count)
{
    scoped(dictionary) dictionary = dictionary_new();
    for (uint32_t i = 0; i < count; i++) {
        struct process_entry process = {
            .since_ns = i,
            .container = dictionary_add_string(dictionary, rows[i].id),
            .host_name = dictionary_add_string(dictionary, rows[i].host_name),
        };
        struct thread_entry thread = {.process = dictionary_add_process(dictionary, &process)};
        if (!rows[i].is_idle)
            dictionary_add_thread(dictionary, &thread);
    }
    g_autofree uint32_t *names = container_names_new(dictionary);
    for (uint32_t i = 0; i < count; i++) {
        g_assert_cmpstr(dictionary_string(dictionary, names[i + 1]), ==, rows[i].shown);
        scoped(selection) selection = selection_new();
        g_ptr_array_add(selection->containers, g_strdup(*rows[i].id ? rows[i].shown : "[host]"));
        g_assert_true(selection_has_process(selection, dictionary, i + 1));
    }
}

#define ROW(the_id, name, expected)                              \
    {                                                            \
        .id = (the_id), .host_name = (name), .shown = (expected) \
    }
#define CHECK(...) \
    check((struct row[]){__VA_ARGS__}, sizeof((struct row[]){__VA_ARGS__}) / sizeof(struct row))

static void test_host_name_or_id(void)
{
    CHECK(ROW(ONE, "web", "web"), ROW(TWO, "", "222222222222"), ROW("", "", ""));
    CHECK(ROW(ONE, "111111111111", "111111111111"));
    CHECK(ROW("box@0123", "", "box"), ROW(TWO "@0123", "", "222222222222"));
}

static void test_shared_host_name(void)
{
    CHECK(ROW(ONE, "web", "web (111111111111)"), ROW(TWO, "web", "web (222222222222)"));
    CHECK({ONE, "pod", "pod (111111111111)", true}, ROW(TWO, "pod", "pod"));
}

static void test_whole_life(void)
{
    CHECK(ROW(ONE, "", "web"), ROW(ONE, "web", "web"));
    CHECK(ROW(ONE, "old", "new (111111111111)"), ROW(ONE, "new", "new (111111111111)"));
}

static void test_impostors(void)
{
    CHECK(ROW(ONE, "", "111111111111"), ROW(TWO, "111111111111", "111111111111 (222222222222)"));
    CHECK(ROW(ONE, "", "111111111111"), ROW(ONE "@0123", "", "111111111111@0123"));
    CHECK(ROW(ONE, "web", "web"), ROW(ONE "@0123", "evil", "evil"));
    CHECK(ROW(ONE, "web", "web (111111111111)"),
          ROW(ONE "@0123", "web", "web (111111111111@0123)"));
    CHECK(ROW(ONE, "", ONE), ROW(LIKE_ONE, "", LIKE_ONE));
    CHECK(ROW(ONE, "[host]", "[host] (111111111111)"), ROW("[host]@0123", "", "[host]@0123"));
    CHECK(ROW(TWO, "a (111111111111)", "a (111111111111) (222222222222)"));
    CHECK(ROW("a (b)@0123", "c d", "c d (a (b))"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/container-names/host-name-or-id", test_host_name_or_id);
    g_test_add_func("/container-names/shared-host-name", test_shared_host_name);
    g_test_add_func("/container-names/whole-life", test_whole_life);
    g_test_add_func("/container-names/impostors", test_impostors);
    return g_test_run();
}
