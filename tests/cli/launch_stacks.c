#include "ctl/sources/launch_stacks.h"

#include <dlfcn.h>

#include "ctl/render/text.h"
#include "tests/support/sandbox.h"

__attribute__((noinline)) static char *callers_frame(void)
{
    Dl_info place;
    char *address = __builtin_return_address(0);
    cr_assert(dladdr(address, &place));
    return strdup(text_format("(./test_cli+0x%tx)", address - (char *)place.dli_fbase).text);
}

__attribute__((noinline)) static void unexported_launcher(struct snapshot_launch *launch)
{
    char *frame = callers_frame();
    vector_append(&launch->stack, frame);
}

Test(launch_stacks, gain_names_from_the_files_that_the_process_has_mapped)
{
    static const char *const untouched[] = {"(libgone.so+0x10)", "0x7f00", "(", "(+)"};
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    struct snapshot_launch *launch = vector_push(&snapshot.launches);
    unexported_launcher(launch);
    for (size_t i = 0; i < COUNT_OF(untouched); i++)
        vector_append(&launch->stack, strdup(untouched[i]));

    launch_stacks_resolve(&snapshot, 0);
    cr_assert_eq(launch->stack.items[0][0], '(');
    launch_stacks_resolve(&snapshot, (uint32_t)getpid());
    assert_contains(launch->stack.items[0], "unexported_launcher");
    for (size_t i = 0; i < COUNT_OF(untouched); i++)
        cr_assert_str_eq(launch->stack.items[i + 1], untouched[i]);
}
