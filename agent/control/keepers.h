/* The reasons, besides breakpoints and a stop, for which the agent stays attached. The debugger
 * thread only. */
#pragma once

#include "agent/control/owners.h"
#include "agent/gpu/session.h"

enum keeper_reason {
    KEEP_ATTACHED,
    KEEP_AT_MODULES,
    KEEP_AT_START,
};

bool keeper_add(struct session *session, owner_id owner, enum keeper_reason reason,
                struct error *error);

/* OWNER_NONE stands for anyone. Returns whether there was one. */
bool keeper_remove(struct session *session, owner_id owner, enum keeper_reason reason);

/* The first with this reason, or OWNER_NONE. */
owner_id keeper_owner(enum keeper_reason reason);

/* Whether `owner`, or with OWNER_NONE anyone, has a keeper, a breakpoint or the stop. */
bool owner_has_anything(owner_id owner);

/* Gives up all that. */
void owner_release(struct session *session, owner_id owner, const char *why);

/* Whether anything needs the attach; and who would want to see a fault, or OWNER_NONE. */
bool owners_need_attach(void);
owner_id owner_for_faults(void);
