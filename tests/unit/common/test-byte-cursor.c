/* Tests what a byte cursor does at the end of its bytes. */
#include <glib.h>

#include "common/byte-cursor.h"

static void test_end(void)
{
    static const uint8_t bytes[] = {0xfe, 0xff};
    struct byte_cursor cursor = {.bytes = bytes, .size = sizeof bytes};
    g_assert_cmpint(byte_cursor_signed(&cursor, 2), ==, -2);
    g_assert_true(byte_cursor_bytes(&cursor, 0) == bytes + 2);
    g_assert_false(cursor.failed);
    g_assert_cmpuint(byte_cursor_unsigned(&cursor, 1), ==, 0);
    g_assert_true(cursor.failed);
}

static void test_no_bytes(void)
{
    struct byte_cursor cursor = {0};
    g_assert_null(byte_cursor_bytes(&cursor, 0));
    g_assert_true(cursor.failed);
    g_assert_cmpstr(byte_cursor_string(&cursor), ==, "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/byte-cursor/end", test_end);
    g_test_add_func("/byte-cursor/no-bytes", test_no_bytes);
    return g_test_run();
}
