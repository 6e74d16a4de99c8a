/* The JSON writer puts commas where they belong, and no string can escape its quotes. */
#include "client/present/json-writer.h"

static void write_example(struct json_writer *json, const void *is_indented)
{
    json->is_indented = *(const bool *)is_indented;
    json_begin_object(json, NULL);
    json_write_int(json, "least", INT64_MIN);
    json_write_uint(json, "most", UINT64_MAX);
    json_new_line(json);
    json_begin_array(json, "list");
    json_write_int(json, NULL, 0);
    json_write_int_or_null(json, NULL, 0);
    json_write_string(json, NULL, NULL);
    json_write_bool(json, NULL, true);
    json_new_line(json);
    json_end_array(json);
    json_write_printf(json, "half", "%.1f", 0.5);
    json_end_object(json);
}

static void test_values_and_commas(void)
{
    g_autofree char *text = json_to_text(write_example, &(bool){false});
    g_assert_cmpstr(text, ==,
                    "{\"least\":-9223372036854775808,\"most\":18446744073709551615,\n"
                    "\"list\":[0,null,null,true],\"half\":0.5}");
}

static void test_indentation(void)
{
    g_autofree char *text = json_to_text(write_example, &(bool){true});
    g_assert_cmpstr(
        text, ==,
        "{\n  \"least\": -9223372036854775808,\n  \"most\": 18446744073709551615,\n"
        "  \"list\": [\n    0,\n    null,\n    null,\n    true\n  ],\n  \"half\": 0.5\n}");
}

static void write_string(struct json_writer *json, const void *text)
{
    json_write_string(json, NULL, text);
}

static void write_string_in_html(struct json_writer *json, const void *text)
{
    json->is_in_html = true;
    json_write_string(json, NULL, text);
}

static void test_hostile_names_are_escaped(void)
{
    /* ESC, a newline, DEL, a C1 control, a line separator, and a byte that is not UTF-8. */
    g_autofree char *text = json_to_text(write_string, "é\033\n\x7f\xc2\x9b\xe2\x80\xa8\xff\"\\</");
    g_assert_cmpstr(text, ==, "\"é\\u001b\\n\\u007f\\u009b\\u2028\ufffd\\\"\\\\</\"");

    /* An invisible tag character, and an emoji. */
    g_autofree char *astral = json_to_text(write_string, "\U000e0041\U0001f525");
    g_assert_cmpstr(astral, ==, "\"\\udb40\\udc41\U0001f525\"");
}

static void test_a_name_cannot_close_the_script(void)
{
    g_autofree char *text = json_to_text(write_string_in_html, "</script><!--");
    g_assert_cmpstr(text, ==, "\"\\u003c/script>\\u003c!--\"");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/json-writer/values-and-commas", test_values_and_commas);
    g_test_add_func("/json-writer/indentation", test_indentation);
    g_test_add_func("/json-writer/hostile-names-are-escaped", test_hostile_names_are_escaped);
    g_test_add_func("/json-writer/a-name-cannot-close-the-script",
                    test_a_name_cannot_close_the_script);
    return g_test_run();
}
