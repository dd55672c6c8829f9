#include <criterion/criterion.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/dim3.h"
#include "base/error.h"
#include "base/scope.h"
#include "base/vector.h"

Test(buffer, stays_terminated_and_fails_for_good)
{
    SCOPED(buffer_deinit) struct buffer buffer = {0};
    cr_assert_str_eq(buffer_text(&buffer), "");
    buffer_printf(&buffer, "%s %d", "warp", 7);
    buffer_consume(&buffer, 2);
    cr_assert_str_eq(buffer_text(&buffer), "rp 7");
    cr_assert_null(buffer_extend(&buffer, SIZE_MAX));
    buffer_append(&buffer, "x", 1);
    cr_assert(buffer.failed);
    cr_assert_str_eq(buffer_text(&buffer), "rp 7");
}

Test(vector, keeps_order_through_growth_and_removal)
{
    VECTOR(int) numbers = {0};
    for (int i = 0; i < 1000; i++)
        cr_assert(vector_append(&numbers, i));
    vector_remove(&numbers, &numbers.items[0]);
    cr_assert_null(vector_extend(&numbers, SIZE_MAX));
    int expected = 1;
    vector_each (number, &numbers)
        cr_assert_eq(*number, expected++);
    cr_assert_eq(expected, 1000);
    vector_deinit(&numbers);
}

Test(cursor, gives_zeros_once_past_the_end)
{
    struct cursor cursor = cursor_over("\x01\x02\x03", 3);
    cr_assert_eq(cursor_u16(&cursor), 0x0201);
    cr_assert_eq(cursor_u16(&cursor), 0);
    cr_assert(cursor.failed);
    cr_assert_eq(cursor_u8(&cursor), 0);
}

Test(dim3, flattening_is_reversible)
{
    struct dim3 size = {5, 3, 4};
    for (uint64_t position = 0; position < dim3_volume(size); position++)
        cr_assert_eq(dim3_flatten(dim3_unflatten(position, size), size), position);
}

Test(error, a_prefix_keeps_the_code_and_the_cause)
{
    struct error error;
    error_set(&error, ERROR_CORRUPT, "bad %s", "line");
    error_prefix(&error, "file %d", 2);
    cr_assert_eq(error.code, ERROR_CORRUPT);
    cr_assert_str_eq(error.message, "file 2: bad line");
}
