#include "agent/control/keepers.h"

#include "agent/control/breakpoints.h"
#include "agent/control/stop.h"
#include "agent/gpu/session.h"
#include "agent/runtime/settings.h"

struct keeper {
    owner_id owner;
    enum keeper_reason reason;
};

static VECTOR(struct keeper) keepers;

static bool is_meant(owner_id candidate, owner_id owner)
{
    return candidate != OWNER_NONE && (owner == OWNER_NONE || candidate == owner);
}

bool keeper_add(struct session *session, owner_id owner, enum keeper_reason reason,
                struct error *error)
{
    keeper_remove(session, owner, reason);
    session->halt_at_modules |= reason == KEEP_AT_MODULES;
    return vector_append(&keepers, (struct keeper){owner, reason}) || fail_memory(error);
}

bool keeper_remove(struct session *session, owner_id owner, enum keeper_reason reason)
{
    size_t before = keepers.count;
    for (size_t i = before; i-- > 0;) {
        if (is_meant(keepers.items[i].owner, owner) && keepers.items[i].reason == reason)
            vector_remove(&keepers, &keepers.items[i]);
    }
    session->halt_at_modules = keeper_owner(KEEP_AT_MODULES) != OWNER_NONE;
    return keepers.count != before;
}

owner_id keeper_owner(enum keeper_reason reason)
{
    vector_each (keeper, &keepers) {
        if (keeper->reason == reason)
            return keeper->owner;
    }
    return OWNER_NONE;
}

bool owner_has_anything(owner_id owner)
{
    vector_each (keeper, &keepers) {
        if (is_meant(keeper->owner, owner))
            return true;
    }
    vector_each (breakpoint, &breakpoints) {
        if (is_meant((*breakpoint)->owner, owner))
            return true;
    }
    return is_meant(stop_owner(), owner);
}

void owner_release(struct session *session, owner_id owner, const char *why)
{
    for (enum keeper_reason reason = KEEP_ATTACHED; reason <= KEEP_AT_START; reason++)
        keeper_remove(session, owner, reason);
    for (size_t i = breakpoints.count; i-- > 0;) {
        if (!is_meant(breakpoints.items[i]->owner, owner))
            continue;
        session_suspend(session, NULL);
        breakpoint_destroy(session, breakpoints.items[i]);
    }
    if (is_meant(stop_owner(), owner))
        stop_end(session, why);
}

bool owners_need_attach(void)
{
    vector_each (breakpoint, &breakpoints) {
        if ((*breakpoint)->enabled)
            return true;
    }
    return keepers.count || stop_owner() != OWNER_NONE;
}

owner_id owner_for_faults(void)
{
    if (settings.allow == ALLOW_INSPECT)
        return OWNER_NONE;
    if (stop_owner() != OWNER_NONE)
        return stop_owner();
    for (size_t i = keepers.count; i-- > 0;) {
        if (keepers.items[i].owner != OWNER_PROCESS || clients_are_present())
            return keepers.items[i].owner;
    }
    vector_each (breakpoint, &breakpoints) {
        if ((*breakpoint)->enabled && !(*breakpoint)->options.dump)
            return (*breakpoint)->owner;
    }
    return OWNER_NONE;
}
