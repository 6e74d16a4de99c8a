/* Files appear whole or not at all, and samples that exist nowhere else are not lost. */
#include <sys/resource.h>

#include "client/cli/input.h"
#include "client/cli/output.h"
#include "tests/unit/client/profile-fixture.h"

static void enter_empty_folder(void)
{
    g_autofree char *folder = g_dir_make_tmp("profd-output-XXXXXX", NULL);
    g_assert_cmpint(chdir(folder), ==, 0);
}

static void remove_folder(void)
{
    g_autofree char *path = g_get_current_dir();
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; (name = g_dir_read_name(folder));)
        unlink(name);
    g_assert_cmpint(chdir("/"), ==, 0);
    g_assert_cmpint(rmdir(path), ==, 0);
}

static struct options *parse(const char *line)
{
    const struct usage usage = {.groups = OPTIONS_OUTPUT | OPTIONS_INPUT};
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    return options_parse(&usage, (int)g_strv_length(words), words, NULL);
}

static int present(const char *line, enum output_keeping keeping, const char *stack)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, stack, 1);
    scoped(options) options = parse(line);
    scoped(output) output = output_new(options, keeping, NULL);
    return output_present(output, fixture->profile, "test");
}

static void assert_reads(const char *line, const char *expected)
{
    scoped(options) options = parse(line);
    scoped(input) input = input_open(options, NULL);
    g_assert_nonnull(input);
    g_assert_no_error(input->damage);
    g_autofree char *folded = fixture_folded(input->view);
    g_assert_cmpstr(folded, ==, expected);
}

static void test_bad_filter_keeps_the_samples(void)
{
    enter_empty_folder();
    const char *line = "record --since mark:absent --process other -o out.folded";
    g_assert_cmpint(present(line, OUTPUT_KEEP_PROFILE, "app;first"), ==, EXIT_FAILURE);
    g_assert_cmpint(present(line, OUTPUT_KEEP_PROFILE, "app;second"), ==, EXIT_FAILURE);
    g_assert_false(g_file_test("out.folded", G_FILE_TEST_EXISTS));
    assert_reads("tree -i profile.profd.old", "app;first 1000");
    assert_reads("tree -i profile.profd", "app;second 1000");
    remove_folder();
}

static void test_failed_write_leaves_the_old_file(void)
{
    if (g_test_subprocess()) {
        enter_empty_folder();
        g_assert_cmpint(present("dump -o out.profd", OUTPUT_ONLY, "app;old"), ==, EXIT_SUCCESS);
        g_assert_cmpint(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16, 16}), ==, 0);
        g_assert_cmpint(present("dump -o out.profd", OUTPUT_ONLY, "app;new"), ==, EXIT_FAILURE);
        assert_reads("tree -i out.profd", "app;old 1000");
        g_autoptr(GDir) folder = g_dir_open(".", 0, NULL);
        g_assert_cmpstr(g_dir_read_name(folder), ==, "out.profd");
        g_assert_null(g_dir_read_name(folder));
        remove_folder();
        return;
    }
    g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
    g_test_trap_assert_passed();
    g_test_trap_assert_stderr("*cannot write out.profd: File too large*");
}

int main(int argc, char **argv)
{
    /* The tests change folder, and one starts this program again. */
    g_autofree char *program = g_canonicalize_filename(argv[0], NULL);
    argv[0] = program;
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/output/bad-filter-keeps-the-samples", test_bad_filter_keeps_the_samples);
    g_test_add_func("/output/failed-write", test_failed_write_leaves_the_old_file);
    return g_test_run();
}
