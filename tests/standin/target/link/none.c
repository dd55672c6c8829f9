/* The target as most programs are: it opens the driver when it first needs it. */
#include "tests/standin/target/driver.h"

any_function *driver_linked(const char *symbol)
{
    (void)symbol;
    return NULL;
}
