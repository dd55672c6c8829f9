#include "agent/stacks/launch_site.h"

#include "agent/record/store.h"
#include "agent/stacks/python/sites.h"

static _Atomic record_offset sites[SITE_LIMIT];

static void keep(uint16_t number, const struct snapshot_frame *frame)
{
    struct record_site *site = store_allocate(sizeof *site);
    if (!site)
        return;
    *site = (struct record_site){store_text(frame->function), store_text(frame->file), frame->line,
                                 frame->origin};
    sites[number] = store_offset(site);
}

void launch_sites_prepare(void)
{
    sites_prepare(keep);
}

record_offset launch_site(void)
{
    return sites[site_current()];
}
