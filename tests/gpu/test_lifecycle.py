"""The first kernel, exits, resets, faults and owners: where the debugger API has its traps."""

import json
import signal

from .expectations import check_finding, check_kernel
from .harness import test

GREETING = "Hello from the GPU"
CONTEXT_ROUNDS = 6


def stop_in_hello(session):
    job = session.start("hello", run=["--break", "hello"])
    stop = job.json("wait")
    session.equal(stop["reason"], "breakpoint", "the reason")
    session.contains(stop["focus"]["function"], "hello", "the stopped function")
    session.check(GREETING not in job.output, "the kernel ran before the stop")
    return job


@test(cases={"exits_attached": (False,), "exits_detached": (True,)})
def first_kernel(session, delete):
    job = stop_in_hello(session)
    events = job.background("events", "--json")
    events.wait_for(r'.*"kind": ?"stop".*')
    events.wait_for(r'.*"kind": ?"launch".*')
    check_kernel(session, job.dump(), "hello", 1)
    if delete:
        job.json("delete", "--all")
    job.json("continue")
    job.ends_with(0)
    session.contains(job.output, GREETING, "the output")
    events.ends_with(0)
    kinds = {json.loads(line)["kind"] for line in events.output.splitlines()}
    session.check(kinds >= {"context", "module", "launch", "stop"}, f"events were only {kinds}")
    session.equal(list(session.sockets.glob("*.sock*")), [], "what is left of the socket")


@test(
    alone=True,
    cases={
        "reset": ("reset", "reset"),
        "reset_twice_unseen": ("reset tick reset", "release"),
    },
)
def dumps_around(session, *changes):
    job = session.puppet("spin")
    check_kernel(session, job.dump(), "spin", 2)
    for change in changes:
        job.do("release", *change.split(), "spin")
        check_kernel(session, job.dump(), "spin", 2)
    job.do("release")
    job.exits_cleanly()


@test(alone=True)
def second_context(session):
    """The driver hides its kernel from cuda-gdb too. If that stops, the docs' warning can go."""
    job = session.puppet("spin")
    job.dump()
    job.do("context", "spin")
    report = job.dump()
    check_finding(session, report, "unknown")
    session.contains(" ".join(report["notes"]), "several contexts", "the notes")
    job.do("destroy", "spin")
    check_kernel(session, job.dump(), "spin", 2)
    job.exits_cleanly()


@test(alone=True, timeout=20)
def contexts_end_among_pauses(session):
    job = session.puppet("tick")
    job.json("break", "never_launched")
    for command in ("context", "tick", "destroy") * CONTEXT_ROUNDS:
        job.begin(command)
    pauses = 0
    while job.running and f"done {job.commands_sent}\n" not in job.output:
        job.json("pause", quiet=True)
        job.json("continue", quiet=True)
        pauses += 1
    session.check(pauses >= CONTEXT_ROUNDS, f"only {pauses} pauses came among the contexts")
    job.exits_cleanly()


@test()
def exit_after_dump_and_reset(session):
    job = session.puppet("spin")
    job.dump()
    job.do("release", "reset", "tick")
    job.exits_cleanly()


@test(cases={"load": ("fault_load",), "store": ("fault_store",)})
def fault_while_attached(session, program):
    bare = session.start(program, agent=False)
    job = session.start(program, "--pause")
    job.wait_for("paused")
    job.json("break", "never_launched")
    job.wait_for_state("attached")
    job.send()
    session.equal(job.json("wait")["reason"], "fault", "the reason")
    job.json("continue")
    job.ends_with(bare.wait())
    session.equal(bare.fact("result"), "cudaErrorIllegalAddress", "the result without the agent")
    session.equal(job.fact("result"), bare.fact("result"), "the result")


@test()
def fault_after_dump(session):
    job = session.start("fault_load", "--pause")
    job.wait_for("paused")
    job.dump("--warps")
    job.wait_for_state("standby")
    job.send()
    job.ends_with(1)
    session.equal(job.fact("result"), "cudaErrorIllegalAddress", "the result")
    session.contains(job.output, "look_up", "the last launches in the log")


@test()
def lease_ends_stop(session):
    job = session.puppet("tick", run=["--lease", "2s"])
    job.json("break", "tick")
    job.begin("tick")
    session.equal(job.json("wait")["reason"], "breakpoint", "the reason")
    job.settle()
    session.equal(job.wait_for_state("standby")["breakpoints"], 0, "the breakpoints left")
    job.exits_cleanly()


@test()
def connection_ends_stop(session):
    job = session.puppet("spin")
    shell = job.background("shell")
    shell.send(b"pause\n")
    job.wait_for_state("stopped")
    shell.signal(signal.SIGKILL)
    job.wait_for_state("standby")
    job.do("release")
    job.exits_cleanly()


@test()
def later_work_waits_for_kernels_that_an_attach_met(session):
    """The driver does this under cuda-gdb too. If it stops, the docs' warning can go."""
    job = session.puppet("copy", "spin", "copy")
    session.equal(job.fact("copy 2"), "finished", "a copy beside the kernel")
    job.dump()
    job.do("copy", "release", "spin", "copy")
    session.equal(job.fact("copy 3"), "waits", "a copy after the dump")
    session.equal(job.fact("copy 4"), "finished", "a copy beside the next kernel")
    job.exits_cleanly()


@test()
def capture_survives_dump(session):
    job = session.puppet("tick", "spin", "capture")
    check_kernel(session, job.dump(), "spin", 2)
    job.do("replay")
    job.exits_cleanly()


@test(alone=True, timeout=30)
def driver_core_dumps_still_work(session):
    ends = []
    for agent in (False, True):
        core = session.new_file("fault_load", ".core")
        settings = {
            "CUDA_ENABLE_COREDUMP_ON_EXCEPTION": 1,
            "CUDA_COREDUMP_FILE": core,
            "CUDA_COREDUMP_GENERATION_FLAGS": "skip_global_memory,skip_local_memory",
        }
        ends.append(
            session.start("fault_load", agent=agent, env=settings, confine=["--no-filter"]).wait()
        )
        session.check(core.exists(), f"no core file {'with' if agent else 'without'} the agent")
    session.equal(ends[1], ends[0], "the exit status")
    check_finding(session, session.json("show", core), "fault")
