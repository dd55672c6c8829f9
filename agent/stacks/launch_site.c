#include "agent/stacks/launch_site.h"

#include <sys/prctl.h>

#include "agent/record/store.h"
#include "agent/runtime/worker.h"
#include "agent/stacks/python/sites.h"
#include "base/scope.h"
#include "snapshot/origin.h"

enum {
    NAME_SIZE = 16 /* of a thread, in the kernel */
};

struct site {
    _Atomic record_offset own;
    _Atomic record_offset backward; /* the same line, for the backward pass that follows it */
    atomic_bool is_users;
};

static struct site sites[SITE_LIMIT];

/* Of the latest launch that was not autograd's. For a scalar loss that is the line of backward()
 * itself, which fills the first gradient with ones. */
static _Atomic uint16_t latest;

static record_offset add_site(struct record_site site)
{
    struct record_site *kept = store_allocate(sizeof *kept);
    if (!kept)
        return 0;
    *kept = site;
    return store_offset(kept);
}

static void keep(uint16_t number, const struct snapshot_frame *frame)
{
    struct record_site site = {store_text(frame->function), store_text(frame->file), frame->line,
                               (uint16_t)frame->origin, .backward = false};
    sites[number].own = add_site(site);
    site.backward = true;
    sites[number].backward = add_site(site);
    sites[number].is_users = frame->origin == SNAPSHOT_ORIGIN_USER;
}

void launch_sites_prepare(void)
{
    sites_prepare(keep);
}

static bool is_autograd(void)
{
    static THREAD_LOCAL bool is_named;
    static THREAD_LOCAL bool matches;
    if (SELDOM(!is_named)) {
        char name[NAME_SIZE] = "";
        prctl(PR_GET_NAME, name);
        matches = origin_is_autograd_thread(name);
        is_named = true;
    }
    return matches;
}

record_offset launch_site(void)
{
    uint16_t number = site_current();
    if (!is_autograd()) {
        if (number != SITE_NONE)
            store_note(&latest, number);
        return sites[number].own;
    }
    uint16_t before = latest;
    return sites[number].is_users || before == SITE_NONE ? sites[number].own
                                                         : sites[before].backward;
}
