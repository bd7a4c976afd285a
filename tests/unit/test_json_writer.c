#include "unit.h"

#include <math.h>

#include "io/json_writer.h"

static void write_sample(hl_buf *out, hl_json_style style)
{
    hl_json_writer json = {out, style};
    hl_json_open(&json, NULL, '{');
    hl_json_put_int(&json, "a", -1);
    hl_json_open(&json, "b", '[');
    hl_json_open(&json, NULL, '{');
    hl_json_close(&json, '}');
    hl_json_put_real(&json, NULL, 0.5);
    hl_json_put_real(&json, NULL, INFINITY);
    hl_json_put_text_or_null(&json, NULL, HL_S(""));
    hl_json_put_count(&json, NULL, UINT64_MAX);
    hl_json_close(&json, ']');
    hl_json_put_key(&json, HL_S("<\">"));
    hl_json_put_bool(&json, NULL, true);
    hl_json_close(&json, '}');
}

TEST(each_style)
{
    hl_buf out = {0};
    write_sample(&out, HL_JSON_COMPACT);
    assert_buf(&out, "{\"a\":-1,\"b\":[{},0.5,null,null,18446744073709551615],\"<\\\">\":true}");
    write_sample(&out, HL_JSON_SPACED);
    assert_buf(&out, "{\"a\": -1, \"b\": [{}, 0.5, null, null, 18446744073709551615], "
                     "\"<\\\">\": true}");
    write_sample(&out, HL_JSON_IN_MARKUP);
    assert_buf(&out, "{\"a\":-1,\"b\":[{},0.5,null,null,18446744073709551615],"
                     "\"\\u003c\\\"\\u003e\":true}");
}

TEST(lines_end_in_their_commas)
{
    hl_buf out = {0};
    hl_json_writer json = {&out, HL_JSON_SPACED};
    hl_json_open(&json, NULL, '[');
    for (int i = 0; i < 2; i++) {
        hl_json_new_line(&json, 2);
        hl_json_put_int(&json, NULL, i);
    }
    hl_json_close_on_new_line(&json, 1, ']');
    assert_buf(&out, "[\n  0,\n  1\n ]");
}

TEST(the_buffer_may_be_drained_between_values)
{
    hl_buf out = {0};
    hl_json_writer json = {&out};
    hl_json_open(&json, NULL, '[');
    hl_json_put_int(&json, NULL, 1);
    assert_buf(&out, "[1");
    hl_json_put_int(&json, NULL, 2);
    hl_json_end(&json, ']');
    hl_json_put_null(&json, NULL);
    assert_buf(&out, ",2]\nnull");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_style),
        cmocka_unit_test(lines_end_in_their_commas),
        cmocka_unit_test(the_buffer_may_be_drained_between_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
