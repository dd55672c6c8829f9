/* core_seed SNAPSHOT CORE: rewrites a recording as a core file, since a real one takes megabytes.
 */
#include "base/file.h"
#include "snapshot/file.h"
#include "tests/core/writer.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char **words)
{
    SCOPED(snapshot_deinit) struct snapshot snapshot = {0};
    SCOPED(buffer_deinit) struct buffer core = {0};
    REQUIRE(count == 3 && snapshot_load(words[1], &snapshot, NULL));
    if (snapshot.samples.count == 0)
        return 0;
    write_core(&snapshot, (struct core_style){.age = DRIVER_CURRENT}, &core);
    REQUIRE(file_save(words[2], core.data, core.size, NULL));
    return 0;
}
