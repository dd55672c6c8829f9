/* The target as a program that is linked with -lcuda. */
#include <string.h>

#include "base/scope.h"
#include "tests/standin/target/driver.h"

#define EACH_FORM(FORM, symbol, twin) FORM(symbol, symbol) IF_TWIN_##twin(FORM, symbol)
#define DECLARE(exported, symbol) call_function exported;
#define DECLARE_CALL(name, suffix, version, twin, handler, stream) \
    EACH_FORM(DECLARE, name##suffix, twin)
#define ROW(exported, symbol) {#exported, exported},
#define ROWS(name, suffix, version, twin, handler, stream) EACH_FORM(ROW, name##suffix, twin)

DRIVER_CALLS(DECLARE_CALL)

any_function *driver_linked(const char *symbol)
{
    static const struct {
        const char *symbol;
        call_function *function;
    } linked[] = {DRIVER_CALLS(ROWS)};
    for (size_t index = 0; index < COUNT_OF(linked); index++)
        if (strcmp(linked[index].symbol, symbol) == 0)
            return (any_function *)linked[index].function;
    return NULL;
}
