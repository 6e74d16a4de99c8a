/* Fuzzes the making of labels from command lines and titles. A label must be short and printable,
 * come from a program that BPF would pass, and keep nothing that follows a -c. */
#include <string.h>

#include "daemon/labels/arguments.h"
#include "daemon/labels/programs.h"
#include "daemon/labels/screening.h"
#include "daemon/labels/titles.h"
#include "tests/fuzz/support/target.h"

static void clear_if_equal(void *wanted, uint32_t stem, uint32_t)
{
    if (*(uint32_t *)wanted == stem)
        *(uint32_t *)wanted = 0;
}

static void check_label(const char *label, const char *path)
{
    g_assert_cmpuint(strlen(label), <, LABEL_MAX_BYTES);
    g_assert_true(g_utf8_validate(label, -1, NULL));
    for (const char *next = label; *next; next = g_utf8_next_char(next))
        g_assert_true(g_unichar_isprint(g_utf8_get_char(next)));
    g_auto(GStrv) words = g_strsplit(label, " ", -1);
    g_assert_cmpuint(g_strv_length(words), ==, g_str_equal(words[1], "-m") ? 3 : 2);

    struct program_stem stem = {0};
    for (; *path; path++)
        program_stem_add(&stem, *path);
    programs_list_stems(clear_if_equal, &stem.hash);
    g_assert_cmpuint(stem.hash, ==, 0);
}

static void check_nothing_after_code(const char *bytes, size_t size)
{
    static const char start[] = "python3\0-c";
    g_autoptr(GString) line = g_string_new_len(start, sizeof start);
    g_string_append_len(line, bytes, (gssize)size);
    g_assert_null(label_from_arguments(line->str, line->len, "python3"));
}

static void run(struct input input)
{
    size_t size = input.size;
    g_autofree char *bytes = g_malloc(MAX(size, 1));
    input_take(&input, bytes, size);
    g_autofree char *path = g_strndup(bytes, size);
    g_autofree char *label = label_from_arguments(bytes, size, path_base_name(path));
    if (label) {
        g_assert_true(arguments_may_give_label(bytes, size));
        check_label(label, path);
    }
    check_nothing_after_code(bytes, size);
    const char *role = role_from_title(bytes, size);
    g_assert_true(!role || strstr(role, ": "));
}

static void seed(GPtrArray *seeds)
{
    static const char *const lines[] = {
        "/usr/bin/python3.11|-u|-W|x|-m|celery|",
        "-bash|-eo|pipefail|--|deploy|",
        "node|--require|x|--a=b|server.js|",
        "java|-cp|x|-Da=b|-jar|shop.jar|",
        "perl|-w|-I|x|a.pl|",
        "x86_64-linux-gnu-gcc-12|@x|-D|x|-O2|a.c|",
        "clang|-cc1|-x|c|a.c|",
        "/go/pkg/tool/x/link|-o|app|",
        "postgres: main: joe shop ::1(5) idle|",
        "nginx: worker process|",
        "sshd: joe [priv]|",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        GByteArray *line = seed_add(seeds, lines[i], strlen(lines[i]));
        for (size_t at = 0; at < line->len; at++)
            line->data[at] = line->data[at] == '|' ? 0 : line->data[at];
    }
}

const struct target target = {.run = run, .seed = seed};
