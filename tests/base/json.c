#include "tests/support/chance.h"
#include "tests/support/sandbox.h"

static json_object *parsed(const char *text)
{
    json_object *value = job_keep(json_parse(text, strlen(text), 8, 1 << 20, NULL));
    cr_assert(value, "%s", text);
    return value;
}

static json_object *through_text(json_object *object)
{
    SCOPED(buffer_deinit) struct buffer text = {0};
    json_write(object, &text);
    return parsed(buffer_text(&text));
}

Test(json, times_keep_every_nanosecond)
{
    uint64_t seed = 3;
    for (int round = 0; round < 2000; round++) {
        int64_t time = (int64_t)(chance_any_size(&seed) >> 2) * (round % 2 ? 1 : -1);
        SCOPED_JSON json_object *object = json_object_new_object();
        json_set_seconds(object, "time", time);
        cr_assert_eq(json_seconds(object, "time"), time);
        cr_assert_eq(json_seconds(through_text(object), "time"), time);
    }
    cr_assert_eq(json_seconds(parsed("{\"a\": 2e-1}"), "a"), 200 * MILLISECOND);
    cr_assert_eq(json_seconds(parsed("{\"a\": 2}"), "a"), 2 * SECOND);
}

Test(json, any_bytes_become_valid_text)
{
    uint64_t seed = 4;
    for (int round = 0; round < 2000; round++) {
        char text[16] = "";
        chance_fill(&seed, text, sizeof text - 1);
        SCOPED_JSON json_object *object = json_object_new_object();
        json_set_text(object, "name", text);
        cr_assert_str_eq(json_text(through_text(object), "name", ""),
                         json_text(object, "name", "?"));
    }
    cr_assert_str_eq(json_object_get_string(job_keep(json_new_text("a\xff←"))), "a\xef\xbf\xbd←");
}

Test(json, strict_readers_name_the_key_and_leave_the_value)
{
    json_object *object = parsed("{\"minus\": -1, \"huge\": 1e30, \"word\": \"zz!\", \"nul\": "
                                 "\"a\\u0000b\", \"four\": [1,2,3,4], \"big\": 4294967296}");
    json_object_object_foreach (object, key, ignored) {
        (void)ignored;
        struct error error;
        uint32_t number = 7;
        struct dim3 index;
        bool flag;
        cr_assert_not(json_read_u32(object, key, UINT32_MAX, &number, &error));
        cr_assert(number == 7 && error.code == ERROR_USAGE && strstr(error.message, key));
        cr_assert_not(json_read_dim3(object, key, &index, NULL));
        cr_assert_not(json_read_boolean(object, key, &flag, NULL));
    }
    const char *text;
    int64_t time;
    uint64_t address;
    SCOPED(buffer_deinit) struct buffer bytes = {0};
    cr_assert_not(json_read_text(object, "nul", &text, NULL));
    cr_assert_not(json_read_seconds(object, "minus", &time, NULL));
    cr_assert_not(json_read_seconds(object, "huge", &time, NULL));
    cr_assert_not(json_read_u64(object, "minus", &address, NULL));
    cr_assert_not(json_read_u64(object, "word", &address, NULL));
    cr_assert_not(json_read_bytes(object, "word", &bytes, NULL));
    cr_assert_not(json_require(object, "absent", NULL));
}

Test(json, a_whole_number_may_have_a_point)
{
    json_object *object = parsed("{\"whole\": 3.0, \"half\": 3.5}");
    uint32_t number = 0;
    cr_assert(json_read_u32(object, "whole", 9, &number, NULL) && number == 3);
    cr_assert_not(json_read_u32(object, "half", 9, &number, NULL));
}

Test(json, missing_things_are_harmless)
{
    json_object *array = parsed("[1, null]");
    uint32_t number = 7;
    cr_assert(json_read_u32(NULL, "a", 9, &number, NULL) && number == 7);
    cr_assert_eq(json_integer(array, "a", 5), 5);
    cr_assert_null(json_set(NULL, "a", json_object_new_object()));
    cr_assert_null(json_at(array, 2));
    int visits = 0;
    json_each (item, array)
        visits++;
    json_each (item, NULL)
        visits++;
    cr_assert_eq(visits, 2);
}
