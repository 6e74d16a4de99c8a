/* Checks the readable names of symbols that real compilers write. */
#include <glib.h>
#include <string.h>

#include "common/stream/dictionary.h"
#include "worker/names/symbol-name.h"

static void test_readable(void)
{
    static const char *const cases[][2] = {
        {"parse.part.0.isra.0.cold", "parse"},
        {"parse.cold.1", "parse"},
        {"parse.lto_priv.0.cold", "parse"},
        {"parse.constprop.0.llvm.8817", "parse"},
        {"parse.arch_x86_64_v3", "parse"},
        {"parse.ifunc", "parse"},
        {"parse._omp_fn.0", "parse._omp_fn.0"},
        {"parse.partial", "parse.partial"},
        {"parse.7", "parse.7"},
        {".cold", ".cold"},
        {"", ""},
        {"fopen@@GLIBC_2.2.5", "fopen"},
        {"__GI_abort", "abort"},
        {"_ZNK4shop4Cart5totalEi.cold", "shop::Cart::total"},
        {"_ZN4shop4nameB5cxx11Ev@@SHOP_1", "shop::name"},
        {"_Z7largestIiET_S0_S0_", "largest<int>"},
        {"_ZN4shop4cart5total17h0123456789abcdefE.llvm.42", "shop::cart::total"},
        {"_ZN4shop4main28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "shop::main::{{closure}}"},
        {"_RNvNtCs1234_4shop4cart5total", "shop::cart::total"},
        {"_ZN4shop", "_ZN4shop"},
        {"_Rest", "_Rest"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = symbol_name_readable(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

static void test_signature(void)
{
    static const char *const cases[][2] = {
        {"parse", NULL},
        {"_Z5parsei.part.0.cold", "(int)"},
        {"_ZL5parsePKcz", "(char const*, ...)"},
        {"_Z5parseRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "(std::string const&)"},
        {"_ZNKR4shop4Cart5totalEv", "() const &"},
        {"_ZN4shop4nameB5cxx11Ev@@SHOP_1", "()"},
        {"_Z7largestIiET_S0_S0_", "(int, int)"},
        {"_Z4pickIiEPFviET_", "(int)"},
        {"_ZZ4mainENKUliE_clEi", "(int) const"},
        {"_ZN4shop4cart5total17h0123456789abcdefE", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = symbol_name_readable(cases[i][0]);
        g_autofree char *signature = symbol_name_signature(cases[i][0], name);
        g_assert_cmpstr(signature, ==, cases[i][1]);
    }
}

static void test_long_template(void)
{
    g_autoptr(GString) symbol = g_string_new("_Z1fI");
    g_autoptr(GString) expected = g_string_new("f<");
    for (int i = 0; i < 900; i++) {
        g_string_append_printf(symbol, "11Argument%03d", i);
        g_string_append_printf(expected, "%sArgument%03d", i ? ", " : "", i);
    }
    g_autofree char *name = symbol_name_readable(g_string_append(symbol, "Evv")->str);
    g_assert_cmpstr(name, ==, g_string_append_c(expected, '>')->str);
}

/* Each template argument is a pair of the previous one, so the demangled name has billions of
 * bytes. */
static void test_exploding_name(void)
{
    g_autoptr(GString) symbol = g_string_new("_Z1fI1PIiiE");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *last, *last);
    g_autofree char *name = symbol_name_readable(g_string_append(symbol, "Evv")->str);
    g_assert_true(g_str_has_prefix(name, "f<P<int, int>, P<P<int, int>, "));
    g_assert_cmpuint(strlen(name), ==, STRING_MAX_BYTES);
}

static void test_endless_nesting(void)
{
    for (size_t depth = 1000; depth < 200000; depth *= 2) {
        g_autofree char *pointers = g_strnfill(depth, 'P');
        g_autofree char *symbol = g_strconcat("_Z1fI", pointers, "iEvv", NULL);
        g_autofree char *name = symbol_name_readable(symbol);
        g_assert_cmpuint(strlen(name), >, MIN(depth, STRING_MAX_BYTES - 1));
        g_assert_cmpuint(strlen(name), <=, STRING_MAX_BYTES);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/symbol-name/readable", test_readable);
    g_test_add_func("/symbol-name/signature", test_signature);
    g_test_add_func("/symbol-name/long-template", test_long_template);
    g_test_add_func("/symbol-name/exploding-name", test_exploding_name);
    g_test_add_func("/symbol-name/endless-nesting", test_endless_nesting);
    return g_test_run();
}
