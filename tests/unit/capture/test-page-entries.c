/* What the walk of a process's page tables makes of entries as Linux writes them. */
#include <arch-pages.h>
#include <glib.h>

#define TABLE 0x12345067ull
#define STACK_PAGE 0x8000000123456067ull
#define HUGE_PAGE 0x80000001234000e7ull
/* STACK_PAGE and HUGE_PAGE after mprotect(PROT_NONE), or while NUMA balancing watches them. */
#define WITHHELD_PAGE 0x000ffffedcba9160ull
#define WITHHELD_HUGE_PAGE 0x000ffffedca001e0ull
#define AMD_ENCRYPTED (1ull << 51)
#define ADDRESS 0x7ffd12345678ull

static void test_ordinary_memory(void)
{
    g_assert_cmpint(entry_kind(TABLE, 2, 0), ==, ENTRY_IS_TABLE);
    g_assert_cmphex(entry_table(TABLE), ==, 0x12345000);
    g_assert_cmpint(entry_kind(STACK_PAGE, 1, 0), ==, ENTRY_IS_PAGE);
    g_assert_cmphex(entry_translate(STACK_PAGE, 1, ADDRESS), ==, 0x123456678);
    g_assert_cmpint(entry_kind(HUGE_PAGE, 2, 0), ==, ENTRY_IS_PAGE);
    g_assert_cmphex(entry_translate(HUGE_PAGE, 2, ADDRESS), ==, 0x123545678);
}

static void test_withheld_memory(void)
{
    g_assert_cmpint(entry_kind(WITHHELD_PAGE, 1, 0), ==, ENTRY_IS_WITHHELD_PAGE);
    g_assert_cmphex(entry_translate(WITHHELD_PAGE, 1, ADDRESS), ==, 0x123456678);
    g_assert_cmpint(entry_kind(WITHHELD_HUGE_PAGE, 2, 0), ==, ENTRY_IS_WITHHELD_PAGE);
    g_assert_cmphex(entry_translate(WITHHELD_HUGE_PAGE, 2, ADDRESS), ==, 0x123545678);
}

static void test_unreadable_memory(void)
{
    const __u64 swapped_out = 0x07fffffffffdbc00ull;
    const __u64 entries[] = {0, swapped_out, STACK_PAGE | 0x10, STACK_PAGE | ENTRY_SPECIAL,
                             STACK_PAGE & ~ENTRY_USER};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        for (__u32 level = 1; level <= 2; level++)
            g_assert_cmpint(entry_kind(entries[i] | (level - 1) * ENTRY_HUGE, level, 0), ==,
                            ENTRY_IS_UNREADABLE);
}

/* The direct map would decrypt a page that is not encrypted, and so yield noise. */
static void test_encrypted_memory(void)
{
    __u64 encryption = entry_encryption(TABLE | AMD_ENCRYPTED);
    g_assert_cmpint(entry_kind(TABLE | AMD_ENCRYPTED, 3, encryption), ==, ENTRY_IS_TABLE);
    g_assert_cmpint(entry_kind(STACK_PAGE | AMD_ENCRYPTED, 1, encryption), ==, ENTRY_IS_PAGE);
    g_assert_cmphex(entry_translate(STACK_PAGE | AMD_ENCRYPTED, 1, ADDRESS), ==, 0x123456678);
    g_assert_cmpint(entry_kind(WITHHELD_PAGE, 1, encryption), ==, ENTRY_IS_WITHHELD_PAGE);
    g_assert_cmpint(entry_kind(STACK_PAGE, 1, encryption), ==, ENTRY_IS_UNREADABLE);
    g_assert_cmpint(entry_kind(STACK_PAGE | AMD_ENCRYPTED, 1, 0), ==, ENTRY_IS_UNREADABLE);
}

static void test_user_addresses(void)
{
    g_assert_cmpuint(page_levels(0x7ffffffff000), ==, 4);
    g_assert_cmpuint(page_levels(0xfffffffffff000), ==, 5);
    g_assert_true(is_user_address((1ull << 47) - 1, 4));
    g_assert_false(is_user_address(1ull << 47, 4));
    g_assert_true(is_user_address(1ull << 47, 5));
    g_assert_false(is_user_address(0xffff888000000000, 5));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/page-entries/ordinary", test_ordinary_memory);
    g_test_add_func("/page-entries/withheld", test_withheld_memory);
    g_test_add_func("/page-entries/unreadable", test_unreadable_memory);
    g_test_add_func("/page-entries/encrypted", test_encrypted_memory);
    g_test_add_func("/page-entries/user-addresses", test_user_addresses);
    return g_test_run();
}
