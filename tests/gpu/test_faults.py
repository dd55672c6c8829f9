"""A GPU exception stops for inspection, is saved, and then fails the program as usual."""

from pathlib import Path

from .expectations import check_finding, marked, place
from .harness import test

# With no client connected a fault is let through, so the first kernel waits for one.
STOPPING = ["--catch-faults", "--wait"]


def continue_to_fault(job):
    job.json("wait")
    return job.json("continue", "--wait")


@test(
    cases={
        "load": ("fault_load", "address", True),
        "store": ("fault_store", "address", False),
        "misaligned": ("fault_misaligned", "misaligned", True),
        "assert": ("fault_assert", "assert", True),
        "trap": ("fault_trap", "trap", True),
        "stack": ("fault_stack", "local address", False),
    }
)
def caught(session, program, exception, has_thread):
    bare = session.start(program, agent=False)
    job = session.start(program, run=STOPPING)
    stop = continue_to_fault(job)
    session.equal(stop["reason"], "fault", "the reason")
    session.contains(stop["exception"].lower(), exception, "the exception")
    if has_thread:
        session.equal(place(stop), marked(f"{program}.cu", "faults here"), "the place")
        # The hardware names the warp; which of its lanes faulted is not always known.
        focus = stop["focus"]
        session.equal((focus["block"][0], focus["thread"][0] // 32), (1, 1), "the block and warp")
        session.check(job.json("bt")["frames"], "no backtrace")
    saved = Path(stop["snapshot"]).rename(session.new_file(program, ".warpspy"))
    finding = check_finding(session, session.json("show", saved), "fault")
    session.equal("stack_overflow" in finding, program == "fault_stack", "a stack overflow")
    job.json("continue")
    job.ends_with(1)
    session.equal(job.fact("result"), bare.fact("result"), "the result beside that with no agent")


@test(alone=True, timeout=90)
def caught_on_a_shared_gpu(session):
    """Among other processes' work, the driver now and then sends no event for a fault."""
    for _ in range(2):
        session.hang("spin_flag", agent=False)
    unannounced = 0
    for _ in range(2):
        jobs = [
            session.start(program, run=STOPPING)
            for program in ("fault_assert", "fault_trap", "fault_load") * 2
        ]
        for job in jobs:
            session.equal(continue_to_fault(job)["reason"], "fault", "the reason")
            job.json("continue")
        for job in jobs:
            job.ends_with(1)
            unannounced += "before any word of it" in job.output
    session.note(f"faults without an event: {unannounced}")


@test()
def caught_with_no_client(session):
    job = session.start("fault_load", run=["--catch-faults"])
    job.ends_with(1)
    session.equal(job.fact("result"), "cudaErrorIllegalAddress", "the result")
    session.contains(job.output, "fault: saved", "the log")


def suspects_in(job):
    return [line for line in job.output.splitlines() if " on stream 0x" in line]


@test(slow=True, cases={mode: (mode,) for mode in ("address", "assert")})
def python_line(session, mode):
    plain, exact = (
        session.start("torch_fault.py", mode, run=options) for options in ([], ["--locate-faults"])
    )
    file, line = marked("torch_fault.py", f"the {mode} faults here")
    for job in (plain, exact):
        job.wait()
        found = any(f"{file}:{line} " in suspect for suspect in suspects_in(job))
        session.check(found, f"{file}:{line} is not among {suspects_in(job)}")
        session.check("attached" not in job.output, "the debugger was used")
    session.equal(len(suspects_in(exact)), 1, f"the number of {suspects_in(exact)}")
