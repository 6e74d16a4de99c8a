/* A kernel address gets the name of the function that contains it, or no name. */
#include <glib/gstdio.h>

#include "daemon/modules/kernel/kernel-symbols.h"

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
                               "ffffffff81000000 T _stext\n"
                               "ffffffff81000000 T _text\n"
                               "ffffffff81000000 T startup_64\n"
                               "ffffffff81000100 t __do_sys_getpid\n"
                               "ffffffff81000100 T __ia32_sys_getpid\n"
                               "ffffffff81000100 T __x64_sys_getpid\n"
                               "ffffffff810001f0 t __pfx_copy.isra.0\n"
                               "ffffffff81000200 t copy.isra.0\n"
                               "ffffffff81000300 T __sched_text_start\n"
                               "ffffffff81000300 t schedule_idle\n"
                               "ffffffff81000400 T _etext\n"
                               "ffffffff82000000 D jiffies\n"
                               "ffffffffc0001000 t loop_read\t[loop]\n"
                               "ffffffffc0001800 t loop_write\t[loop]\n"
                               "ffffffffc0009000 t bpf_prog_1234_old\t[bpf]\n";

static char *write_file(const char *text)
{
    char *path;
    close(g_file_open_tmp(NULL, &path, NULL));
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return path;
}

static const char *name_at(const struct kernel_symbols *symbols, uint64_t address)
{
    struct kernel_symbol symbol;
    return kernel_symbols_find(symbols, address, &symbol) ? symbol.name : NULL;
}

static void test_names(void)
{
    g_autofree char *path = write_file(kallsyms);
    g_autofree char *modules = write_file("loop 4096 0 - Live 0xffffffffc0001000\n");
    scoped(kernel_symbols) symbols = kernel_symbols_load(path, modules, NULL);
    g_assert_cmphex(kernel_symbols_text_start(path), ==, 0xffffffff81000000);
    g_unlink(path);
    g_unlink(modules);

    g_assert_cmpstr(name_at(symbols, 0xffffffff81000000), ==, "startup_64");
    g_assert_cmpstr(name_at(symbols, 0xffffffff81000110), ==, "__x64_sys_getpid");
    g_assert_cmpstr(name_at(symbols, 0xffffffff810002ff), ==, "copy");
    g_assert_cmpstr(name_at(symbols, 0xffffffff81000300), ==, "schedule_idle");
    g_assert_cmpstr(name_at(symbols, 0xffffffffc0001fff), ==, "loop_write");
    g_assert_null(name_at(symbols, 0xffffffff80000000));
    g_assert_null(name_at(symbols, 0xffffffff81000400));
    g_assert_null(name_at(symbols, 0xffffffffc0002000));
    g_assert_null(name_at(symbols, 0xffffffffc0009800));
    g_assert_true(kernel_symbols_is_core(symbols, 0xffffffff810003ff));
    g_assert_false(kernel_symbols_is_core(symbols, 0xffffffffc0001000));
}

static void test_hidden_addresses(void)
{
    g_autofree char *path = write_file("0000000000000000 T _text\n0000000000000000 T schedule\n");
    g_autoptr(GError) error = NULL;
    g_assert_null(kernel_symbols_load(path, NULL, &error));
    g_assert_nonnull(strstr(error->message, "CAP_SYSLOG"));
    g_assert_cmphex(kernel_symbols_text_start(path), ==, 0);
    g_unlink(path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel-symbols/names", test_names);
    g_test_add_func("/kernel-symbols/hidden-addresses", test_hidden_addresses);
    return g_test_run();
}
