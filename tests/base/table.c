#include <criterion/criterion.h>

#include "base/table.h"
#include "tests/support/chance.h"

Test(table, agrees_with_an_array_under_random_changes)
{
    enum {
        KEYS = 300,
        CHANGES = 50000
    };
    static char values[CHANGES];
    void *expected[KEYS] = {0};
    struct table table = {0};
    uint64_t state = 1;
    for (size_t i = 0; i < CHANGES; i++) {
        size_t index = chance_below(&state, KEYS);
        uint64_t key = index << 21; /* like addresses, and one is 0 */
        if (chance_below(&state, 2)) {
            cr_assert(table_set(&table, key, expected[index] = &values[i]));
        } else {
            cr_assert_eq(table_remove(&table, key), expected[index]);
            expected[index] = NULL;
        }
    }
    size_t count = 0;
    for (size_t index = 0; index < KEYS; index++) {
        cr_assert_eq(table_get(&table, index << 21), expected[index]);
        count += expected[index] != NULL;
    }
    cr_assert_eq(table.count, count);
    table_each (slot, &table)
        count--;
    cr_assert_eq(count, 0);
    table_deinit(&table);
}
