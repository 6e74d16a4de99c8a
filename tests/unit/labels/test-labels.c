/* Command lines and titles as real programs get them, and the label that each must give. */
#include <glib.h>
#include <string.h>

#include "daemon/labels/arguments.h"
#include "daemon/labels/programs.h"
#include "daemon/labels/screening.h"
#include "daemon/labels/titles.h"

struct example {
    const char *text; /* a command line as a shell would split it, or a title */
    const char *label;
};

static const struct example interpreters[] = {
    {"python3 /srv/billing.py secret", "python3 billing.py"},
    {"/usr/bin/python3.11 -uB -W secret -Xsecret -- billing.py", "python3.11 billing.py"},
    {"python3.13t -um celery -A secret", "python3.13t -m celery"},
    {"python -mhttp.server secret", "python -m http.server"},
    {"python3 -Wm x.py", "python3 x.py"},
    {"python3 façade.py", "python3 façade.py"},
    {"-bash -euxo pipefail +o secret ./deploy secret", "bash deploy"},
    {"sh - configure", "sh configure"},
    {"node --max-old-space-size=99 -r secret --require @secret/x server.js", "node server.js"},
    {"java -cp secret.jar -Dkey=secret -XX:+UseG1GC com.shop.Main secret", "java com.shop.Main"},
    {"java -jar -Xmx1g /opt/shop.jar secret", "java shop.jar"},
    {"java --add-opens a/secret=b -p secret -m shop/com.shop.Main", "java -m shop/com.shop.Main"},
    {"java --source 17 src/Hello.java", "java Hello.java"},
    {"perl5.36.0 -wT -Msecret -I secret -i.secret report.pl", "perl5.36.0 report.pl"},
    {"ruby3.1 -W0 -r secret --disable-gems bin/rails secret", "ruby3.1 rails"},
    {"php8.2 -d key=secret artisan secret", "php8.2 artisan"},
    {"luajit -l secret -joff game.lua", "luajit game.lua"},
    {0},
};

static const struct example toolchains[] = {
    {"/usr/lib/gcc/12/cc1plus -quiet -I secret.c -MD secret.c -MF secret.c -D_GNU_SOURCE "
     "-D secret.c -include secret.h src/parser.cc -dumpbase secret.cc",
     "cc1plus parser.cc"},
    {"cc1 -quiet -MMD secret.c -MP a.c", "cc1 a.c"},
    {"x86_64-linux-gnu-gcc-12 -o secret.c -MD a.c", "x86_64-linux-gnu-gcc-12 a.c"},
    {"gcc --unknown secret.c -Xlinker secret.c -mllvm secret.c -O2 a.c b.c", "gcc a.c"},
    {"c++ @secret.c secret.c -fPIC a.cpp", "c++ a.cpp"},
    {"gcc --unknown -I -D secret.c -c a.c", "gcc a.c"},
    {"clang++-14 -std=c++20 a.cc", "clang++-14 a.cc"},
    {"clang -cc1 -main-file-name secret.c -fnew-option secret.c -x c a.c", "clang a.c"},
    {"f951 solver.f90 -quiet", "f951 solver.f90"},
    {"as --64 -o secret.s boot.s", "as boot.s"},
    {"rustc --crate-name secret.rs --edition=2021 src/main.rs", "rustc main.rs"},
    {"/go/pkg/tool/linux_amd64/compile -p secret.go -c=2 -pack ./a.go ./b.go", "compile a.go"},
    {"/go/pkg/tool/linux_amd64/link -o /tmp/exe/shop -X secret", "link shop"},
    {"javac -cp secret.java -g Main.java", "javac Main.java"},
    {"collect2 -plugin secret -m secret -o out/app secret.o", "collect2 app"},
    {"aarch64-linux-gnu-ld.bfd -o secret -o libshop.so.1", "aarch64-linux-gnu-ld.bfd libshop.so.1"},
    {"ld.lld-14 @secret -o app", "ld.lld-14 app"},
    {"arm-none-eabi-ld -o app.elf", "arm-none-eabi-ld app.elf"},
    {"x86_64-w64-mingw32-gcc a.c", "x86_64-w64-mingw32-gcc a.c"},
    {"x86_64-conda-linux-gnu-c++ a.cc", "x86_64-conda-linux-gnu-c++ a.cc"},
    {0},
};

static const char *const in_doubt[] = {
    "python3",
    "python3 -c secret",
    "python3 -uc secret x.py",
    "python3 -csecret x.py",
    "python3 - secret",
    "python3 -W secret",
    "python3 -W -c secret",
    "python3 --unknown secret x.py",
    "python3 -m",
    "python3 -m 'a secret'",
    "python3 -m /etc/secret",
    "python3 key=secret",
    "python3 'a secret'",
    "python3 https://host/secret",
    "python3 /dev/fd/63",
    "python3 /dev/stdin secret",
    "python3 \033[2Jx.py",
    "python3 \xff.py",
    "sh -c secret",
    "sh -ec secret x",
    "bash -lc secret",
    "bash --login -c secret",
    "bash -s secret",
    "bash -o secret",
    "bash -oe secret x",
    "bash +c secret",
    "zsh -O x secret",
    "node -e secret",
    "node -p secret",
    "node --eval=1 secret",
    "node --max-old-space-size secret x.js",
    "java @file secret",
    "java -cp @file secret",
    "java -cp secret",
    "java --module=shop secret",
    "java --unknown secret Main",
    "perl -ne secret x",
    "perl -E secret",
    "perl '-i.bak -e' secret",
    "ruby -e secret",
    "php -r secret",
    "php -f secret.php",
    "php -- secret",
    "lua -e secret",
    "gcc -D secret.c",
    "gcc -include secret.h",
    "gcc -o secret a.o",
    "gcc -c secret",
    "gcc @secret.c",
    "as -o secret.o /tmp/ccrJxPqH.s",
    "ld -m secret a.o",
    "ld a.o -o",
    "link -o secret",
    "/lib/x86_64-linux-gnu/ld-2.31.so ./backup -o secret",
    "/lib64/ld-linux-x86-64.so.2 ./backup -o secret",
    "mold -run ./deploy -o secret",
    "mold --run ssh -o secret",
    "copy-to-gold -o secret",
    "run-job-as secret.s",
    "compile secret.go",
    "run-as secret.s",
    "pythonic secret",
    "ssh secret",
    "env python3 secret",
};

static const struct example titles[] = {
    {"postgres: checkpointer ", "postgres: checkpointer"},
    {"postgres: 15/main: background writer ", "postgres: background writer"},
    {"postgres: a: b: autovacuum worker secret", "postgres: autovacuum worker"},
    {"postgres: parallel worker for PID 12 ", "postgres: parallel worker"},
    {"postgres: logical replication apply worker for 1", "postgres: logical replication worker"},
    {"postgres: joe shop [local] SELECT", "postgres: backend"},
    {"postgres: 15/main: joe shop ::1(5000) idle in transaction", "postgres: backend"},
    {"postgres: checkpointer shop 10.0.0.1(5000) idle", "postgres: backend"},
    {"postgres: x: startup shop [local] idle", "postgres: backend"},
    {"postgres: walsender joe 10.0.0.1(5000) streaming 0/3", "postgres: walsender"},
    {"nginx: worker process is shutting down", "nginx: worker"},
    {"nginx: master process nginx -c secret", "nginx: master"},
    {"php-fpm: pool secret", "php-fpm: pool"},
    {"gunicorn: worker [secret:app]", "gunicorn: worker"},
    {"redis-rdb-bgsave *:6379", "redis: rdb-bgsave"},
    {"sshd: /usr/sbin/sshd -D [listener] 0 of 10-100 startups", "sshd: listener"},
    {"sshd-session: joe@pts/0", "sshd: session"},
    {"/usr/lib/postgresql/15/bin/postgres", NULL},
    {"postgres: checkpointer15/bin/postgres", NULL},
    {"postgres: pg_cron launcher ", NULL},
    {"redis-server *:6379", NULL},
    {"", NULL},
    {0},
};

static GString *split(const char *command)
{
    g_auto(GStrv) words = NULL;
    g_assert_true(g_shell_parse_argv(command, NULL, &words, NULL));
    GString *bytes = g_string_new("");
    for (char **word = words; *word; word++)
        g_string_append_len(bytes, *word, (gssize)strlen(*word) + 1);
    return bytes;
}

/* A NULL `name` means the program's own. */
static void assert_label(const char *command, const char *name, const char *expected)
{
    g_autoptr(GString) bytes = split(command);
    g_test_message("%.200s", bytes->str);
    name = name ?: path_base_name(bytes->str + (bytes->str[0] == '-'));
    g_autofree char *label = label_from_arguments(bytes->str, bytes->len, name);
    g_assert_cmpstr(label, ==, expected);
}

static void add_stem(void *stems, uint32_t stem, uint32_t)
{
    g_hash_table_add(stems, GUINT_TO_POINTER(stem));
}

static bool passes_screening(const char *command)
{
    g_autoptr(GHashTable) stems = g_hash_table_new(NULL, NULL);
    programs_list_stems(add_stem, stems);
    struct program_stem stem = {0};
    for (; *command && *command != ' '; command++)
        program_stem_add(&stem, *command);
    return g_hash_table_contains(stems, GUINT_TO_POINTER(stem.hash));
}

static void test_examples(const void *examples)
{
    for (const struct example *each = examples; each->text; each++) {
        assert_label(each->text, NULL, each->label);
        g_assert_true(passes_screening(each->text));
    }
}

static void test_in_doubt(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(in_doubt); i++)
        assert_label(in_doubt[i], NULL, NULL);
}

static void test_other_programs_are_not_copied(void)
{
    const char *others[] = {"/bin/ls", "ssh", "/usr/lib/gcc/gcc-ar", "clang-tidy", "/sh/mysql", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        g_assert_false(passes_screening(others[i]));
}

static void test_name_must_agree(void)
{
    assert_label("python3 secret", "mysql", NULL);
    assert_label("sh deploy", "dash", "sh deploy");
    assert_label("/usr/bin/python3 ./monthly-billing.py", "monthly-billing",
                 "python3 monthly-billing.py");
}

/* Wherever a command line ends, the label is whole or there is none. */
static void test_cut_short(void)
{
    for (const struct example *each = interpreters; each->text; each++) {
        g_autoptr(GString) bytes = split(each->text);
        for (size_t size = 0; size < bytes->len; size++) {
            g_autofree char *start = g_memdup2(bytes->str, size);
            g_autofree char *label =
                label_from_arguments(size ? start : "", size, path_base_name(bytes->str));
            g_assert_true(!label || g_str_equal(label, each->label));
        }
    }
}

static void test_long_words(void)
{
    g_autofree char *longest = g_strnfill(100, 'a');
    g_autofree char *huge = g_strnfill(100000, 'a');
    g_autofree char *fits = g_strdup_printf("python3 %s", longest);
    assert_label(fits, NULL, fits);
    g_autofree char *too_long = g_strdup_printf("python3 %sa", longest);
    assert_label(too_long, NULL, NULL);
    g_autofree char *late = g_strdup_printf("java -Dkey=%s -cp %s Main", huge, huge);
    assert_label(late, NULL, "java Main");
    assert_label("python3 /folder/secre\1", NULL, NULL);
}

static void test_many_words(void)
{
    g_autoptr(GString) compiler = g_string_new("cc1");
    g_autoptr(GString) interpreter = g_string_new("python3");
    for (int i = 0; i < 1000; i++) {
        g_string_append(compiler, " -I ../include.d/x a.o");
        g_string_append(interpreter, " -S");
    }
    assert_label(g_string_append(compiler, " a.c")->str, NULL, "cc1 a.c");
    assert_label(g_string_append(interpreter, " a.py")->str, NULL, NULL);
}

static void test_titles(void)
{
    for (const struct example *each = titles; each->text; each++)
        g_assert_cmpstr(role_from_title(each->text, strlen(each->text)), ==, each->label);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/labels/interpreters", interpreters, test_examples);
    g_test_add_data_func("/labels/toolchains", toolchains, test_examples);
    g_test_add_func("/labels/in-doubt", test_in_doubt);
    g_test_add_func("/labels/other-programs-are-not-copied", test_other_programs_are_not_copied);
    g_test_add_func("/labels/name-must-agree", test_name_must_agree);
    g_test_add_func("/labels/cut-short", test_cut_short);
    g_test_add_func("/labels/long-words", test_long_words);
    g_test_add_func("/labels/many-words", test_many_words);
    g_test_add_func("/labels/titles", test_titles);
    return g_test_run();
}
