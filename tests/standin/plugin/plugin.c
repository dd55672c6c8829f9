/* A job's own profiler plugin, which wants no events. */
static int succeed(void)
{
    return 0;
}

__attribute__((visibility("default"))) const struct {
    const char *name;
    int (*functions[5])(void);
} plugin __asm__("ncclProfiler_v4") = {"the job's own",
                                       {succeed, succeed, succeed, succeed, succeed}};
