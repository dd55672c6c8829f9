#include "ipc/variables.h"

#include <criterion/criterion.h>

#include "base/clock.h"
#include "base/scope.h"

static int64_t number_of(enum variable_id id, const char *text)
{
    SCOPED(variable_value_deinit) struct variable_value value = {0};
    return variable_parse(id, text, &value, NULL) ? value.number : -1;
}

Test(variables, every_default_is_a_good_value)
{
    for (enum variable_id id = 0; id < VARIABLE_COUNT; id++) {
        if (variable_table[id].fallback)
            cr_expect_geq(number_of(id, variable_table[id].fallback), 0, "%s",
                          variable_table[id].name);
    }
    cr_assert_eq(number_of(VARIABLE_PACING_BOUND, variable_table[VARIABLE_PACING_BOUND].fallback),
                 NEVER);
}

Test(variables, off_means_what_suits_each_duration)
{
    cr_assert_eq(number_of(VARIABLE_PACING_BOUND, " Off\r\n"), NEVER);
    cr_assert_eq(number_of(VARIABLE_PACING_BOUND, "0"), 0);
    cr_assert_eq(number_of(VARIABLE_WATCHDOG, "no"), 0);
    cr_assert_eq(number_of(VARIABLE_WATCHDOG, "1"), SECOND);
    cr_assert_eq(number_of(VARIABLE_WATCHDOG, "on"), -1);
    cr_assert_eq(number_of(VARIABLE_LEASE, "off"), -1);
}

Test(variables, a_bad_item_leaves_the_rest_of_a_list)
{
    SCOPED(variable_value_deinit) struct variable_value value = {0};
    struct error error;
    cr_assert_not(variable_parse(VARIABLE_WATCHDOG_IGNORE, "f<1,2>, b.cu:;;g", &value, &error));
    cr_assert_eq(error.code, ERROR_USAGE);
    cr_assert_eq(value.locations.count, 2);
}
