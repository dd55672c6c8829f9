#include "tests/standin/gpu/fault.h"

#include <string.h>

#include "tests/standin/debugger/session.h"
#include "tests/standin/driver/tools.h"
#include "tests/standin/gpu/image.h"

static const enum status statuses[] = {
    [STANDIN_FAULT_LOAD] = STATUS_ILLEGAL_ADDRESS,
    [STANDIN_FAULT_STORE] = STATUS_ILLEGAL_ADDRESS,
    [STANDIN_FAULT_MISALIGNED] = STATUS_MISALIGNED_ADDRESS,
    [STANDIN_FAULT_ASSERT] = STATUS_ASSERT,
    [STANDIN_FAULT_TRAP] = STATUS_LAUNCH_FAILED,
    [STANDIN_FAULT_STACK] = STATUS_ILLEGAL_ADDRESS,
};

/* PTX that is written to fault takes the bad address as its argument. */
static enum standin_fault fault_of(const struct launch *launch)
{
    enum standin_fault written = launch->function->routine->fault;
    uint32_t address = 0;
    if ((written == STANDIN_FAULT_LOAD || written == STANDIN_FAULT_STORE) && launch->arguments)
        memcpy(&address, launch->arguments, MINIMUM(sizeof address, launch->argument_bytes));
    return address % sizeof address ? STANDIN_FAULT_MISALIGNED : launch->behavior.fault;
}

static void end_kernel(struct grid *grid)
{
    vector_each (warp, &grid->warps)
        warp->valid_lanes = 0;
}

void fault_raise(struct warp *warp)
{
    struct grid *grid = warp->grid;
    enum standin_fault fault = fault_of(grid->launch);
    if (!session_attached()) {
        coredump_write();
        grid->context->sticky_error = statuses[fault];
        end_kernel(grid);
        return;
    }
    warp->faulted = true;
    /* To a debugger, a trap is a breakpoint that it did not set. */
    if (fault == STANDIN_FAULT_TRAP) {
        session_stop(grid->device, false);
        return;
    }
    if (grid->device->suspended && grid->device->fault && grid->device->fault_pc == warp->pc)
        return;
    grid->device->fault = fault;
    grid->device->fault_sm = warp->sm;
    grid->device->fault_pc = warp->pc;
    if (fault == STANDIN_FAULT_STORE)
        end_kernel(grid);
    else
        session_stop(grid->device, true);
}

void fault_breakpoint(struct grid *grid)
{
    if (session_attached())
        session_stop(grid->device, false);
    else
        grid->context->sticky_error = STATUS_LAUNCH_FAILED;
}

void fault_resume(struct grid *grid)
{
    vector_each (warp, &grid->warps)
        if (warp->faulted)
            end_kernel(grid);
}
