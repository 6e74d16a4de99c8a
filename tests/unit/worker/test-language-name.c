/* Checks the names of symbols of the forms that GCC 12, OCaml 4 and 5, and Free Pascal 3.2 write.
 */
#include "worker/names/language-name.h"

/* Each case is a symbol, its name, and its signature. */
#define ASSERT_NAMES(language, ...)                                       \
    do {                                                                  \
        static const char *const cases[][3] = {__VA_ARGS__};              \
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)                  \
            assert_name(language, cases[i][0], cases[i][1], cases[i][2]); \
    } while (0)

static void assert_name(enum source_language language, const char *symbol, const char *name,
                        const char *signature)
{
    scoped_language_name decoded = language_name_decode(symbol, language);
    g_assert_cmpstr(decoded.name, ==, name);
    g_assert_cmpstr(decoded.signature, ==, signature);
}

static void test_fortran(void)
{
    ASSERT_NAMES(SOURCE_FORTRAN, {"__cart_MOD_total", "cart::total"},
                 {"__big_cart_MOD_price.isra.0", "big_cart::price"},
                 {"__cart.inner_MOD_total", "cart.inner::total"},
                 {"__cart_MOD_total._omp_fn.0", "cart::total._omp_fn.0"}, {"tax_", "tax"},
                 {"tax_.part.0", "tax"}, {"round.3", "round"}, {"round.3.constprop.0", "round"},
                 {"for_c", "for_c"}, {"tax_._omp_fn.0"}, {"MAIN__"}, {"__cart_MOD_"}, {"_"}, {""});
}

static void test_ada(void)
{
    ASSERT_NAMES(SOURCE_ADA, {"cart__total", "cart.total"}, {"cart__total__2.cold", "cart.total"},
                 {"cart__total__round.0", "cart.total.round"}, {"_ada_shop", "shop"},
                 {"cart__Oadd", "cart.\"+\""}, {"cart___elabb", "cart'Elab_Body"},
                 {"cart__clerkTB", "cart.clerkTB"}, {"cart__itemSO", "cart.item'Output"},
                 {"aSO__bSO__cSO__dSO__eSO", "aSO.bSO.cSO.dSO.eSO"},
                 {"ada__text_io__put_line__2", "ada.text_io.put_line"}, {"aSO__bDF", "aSO.bDF"},
                 {"Exported"}, {""});
}

static void test_ocaml(void)
{
    ASSERT_NAMES(
        SOURCE_OCAML, {"camlCart__total_81", "Cart.total"}, {"camlCart.total_81", "Cart.total"},
        {"camlCart$total_81", "Cart.total"}, {"camlStdlib__List__map_236", "Stdlib.List.map"},
        {"camlStdlib__List.map_333", "Stdlib.List.map"},
        {"camlDune__exe__Main__run_7", "Dune.exe.Main.run"}, {"camlCart__a__b_90", "Cart.a__b"},
        {"camlCart___hidden_9", "Cart._hidden"}, {"camlCart.step_2_93", "Cart.step_2"},
        {"camlCart.fmap_5", "Cart.fmap"}, {"camlCart.entry", "Cart.entry"},
        {"camlCart__$2b$21_83", "Cart.+!"}, {"camlCart__go$27_87", "Cart.go'"},
        {"camlStdlib.$5e_139", "Stdlib.^"}, {"camlStdlib$$$5e_139", "Stdlib.^"},
        {"camlCart.a$00$2", "Cart.a$00$2"}, {"camlStdlib__Set__Make_951", "Stdlib.Set.Make"},
        {"caml_apply2"}, {"camlfoo__bar_1"}, {"camlCart"}, {"camlCart."}, {"caml"});
}

static void test_pascal(void)
{
    ASSERT_NAMES(SOURCE_UNKNOWN, {"P$SHOP_$$_RUN", "SHOP.RUN", "()"},
                 {"CART_$$_TOTAL$LONGINT$PCHAR$$INT64", "CART.TOTAL", "(LONGINT, PCHAR)"},
                 {"CART$_$TCART_$__$$_COUNT$$LONGINT", "CART.TCART.COUNT", "()"},
                 {"P$_$TCART_$__$$_COUNT", "P.TCART.COUNT", "()"},
                 {"P$SHOP$_$TOTAL$LONGINT$$LONGINT_$$_ROUND", "SHOP.TOTAL.ROUND", "()"},
                 {"SYSTEM_$$_$minus$VARIANT$$VARIANT", "SYSTEM.$minus", "(VARIANT)"},
                 {"CART_$$_FILL$crc1A2B3C4D", "CART.FILL"}, {"INIT$_$SYSTEM"}, {"CART_$$_"});
}

static void test_d(void)
{
    ASSERT_NAMES(SOURCE_UNKNOWN, {"_D4shop5priceFiZi.cold", "shop.price", "(int)"},
                 {"_D4shop4Cart5totalMxFiZi", "shop.Cart.total", "(int) const"},
                 {"_D4shop5priceFiZ5roundMFNaNbNiNfiZi", "shop.price(int).round", "(int)"},
                 {"_D4shop__T5twiceTiZQjFNaNbNiNfiZi", "shop.twice!(int).twice", "(int)"},
                 {"_D4shop4keepFNkMAxaZv", "shop.keep", "(scope return const(char)[])"},
                 {"_Dmain", "D main"}, {"_DYNAMIC"}, {"_Decode"}, {"_D4sho"}, {"_D"});
}

static void test_c_is_left_alone(void)
{
    ASSERT_NAMES(SOURCE_UNKNOWN, {"cart__total"}, {"camlCart__total_81"}, {"tax_"},
                 {"__cart_MOD_total"}, {"_ZN4shop5totalEv"});
    ASSERT_NAMES(SOURCE_C, {"cart__total"}, {"_D4shop5priceFiZi"}, {"CART_$$_TOTAL"});
}

/* Each parameter is a map from the previous parameter's type to that same type. */
static void test_exploding_d_name(void)
{
    g_autoptr(GString) symbol = g_string_new("_D4shop3useFHHiii");
    g_string_append(symbol, "HQgQi");
    g_autofree char *small = g_strconcat(symbol->str, "Zv", NULL);
    assert_name(SOURCE_D, small, "shop.use", "(int[int[int]], int[int[int]][int[int[int]]])");
    for (int i = 0; i < 60; i++)
        g_string_append(symbol, "HQgQi");
    assert_name(SOURCE_D, g_string_append(symbol, "Zv")->str, NULL, NULL);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/language-name/fortran", test_fortran);
    g_test_add_func("/language-name/ada", test_ada);
    g_test_add_func("/language-name/ocaml", test_ocaml);
    g_test_add_func("/language-name/pascal", test_pascal);
    g_test_add_func("/language-name/d", test_d);
    g_test_add_func("/language-name/c-is-left-alone", test_c_is_left_alone);
    g_test_add_func("/language-name/exploding-d-name", test_exploding_d_name);
    return g_test_run();
}
