/* A libcupti.so.13 that reaches the driver as the real one does, and records nothing. */
#include <dlfcn.h>

#include "tests/standin/standin.h"

enum {
    CUPTI_SUCCESS = 0,
    CUPTI_NOT_INITIALIZED = 15,
    CUPTI_MULTIPLE_SUBSCRIBERS = 39,
};

STANDIN_EXPORT int cuptiSubscribe(void);

int cuptiSubscribe(void)
{
    static const uint8_t identifier[16];
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*get_table)(const struct standin_export_table **, const void *) =
        driver ? dlsym(driver, "cuGetExportTable") : NULL;
    const struct standin_export_table *table;
    if (!get_table || get_table(&table, identifier) != 0)
        return CUPTI_NOT_INITIALIZED;
    return table->start_profiling() ? CUPTI_SUCCESS : CUPTI_MULTIPLE_SUBSCRIBERS;
}
