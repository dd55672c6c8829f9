"""Pausing, holding and stepping."""

from .expectations import location, number
from .harness import test
from .subject import BLOCK, SOURCE, THREAD, check_at, finish, resume, start_held, stop_at


@test()
def pause_and_continue(session):
    job = session.hang("spin_flag")
    listeners = [job.background("events", "--json") for _ in range(2)]
    session.equal(job.json("pause")["reason"], "pause", "the reason")
    job.send()
    job.dump()
    session.equal(job.json("status")["state"], "stopped", "the state after a dump")
    session.check("finished" not in job.output, "the kernel ran while paused")
    job.json("continue")
    job.ends_with(0)
    for listener in listeners:
        listener.wait_for(r'.*"kind": ?"stop".*')
        listener.wait_for(r'.*"kind": ?"resume".*')


@test()
def hold_at_start(session):
    job = start_held(session)
    session.equal(job.json("kernels")["kernels"], [], "the kernels while held")
    finish(session, job)


@test()
def hold_at_module(session):
    job = session.puppet("tick")
    job.json("hold", "on")
    job.begin("module")
    session.equal(job.json("wait")["reason"], "module", "the reason")
    job.json("break", "await_sequence", "--temporary")
    job.json("hold", "off")
    session.equal(resume(job)["reason"], "breakpoint", "the next reason")
    job.json("continue")
    job.settle()
    job.exits_cleanly()


@test()
def instructions(session):
    job = stop_at(session, "load")
    start = number(job.focus["pc"])
    session.equal(number(job.json("step", "-i")["focus"]["pc"]), start + 16, "pc after a step")
    session.equal(number(job.json("step", "-i", 2)["focus"]["pc"]), start + 48, "pc after three")
    finish(session, job)


@test(timeout=30, cases={"kernel": ("hello", "hello"), "function": ("fault_stack", "descend")})
def stacks_in_a_prologue(session, program, function):
    """The driver's unwinder has aborted the job at a kernel's first instruction."""
    job = session.start(program, run=["--break", f"{function}+0"])
    job.json("wait")
    job.json("delete", "--all")
    for _ in range(8):
        session.contains(job.text("bt"), function, "the backtrace")
        session.contains(job.dump()["groups"][0]["frames"][0]["function"], function, "the group")
        job.json("step", "-i")


@test(timeout=30)
def into_and_out_of_a_call(session):
    job = stop_at(session, "call")
    session.contains(job.json("step")["focus"]["function"], "polynomial", "the function entered")
    check_at(session, job.json("finish")["focus"], "call")
    finish(session, job)


@test(alone=True)
def over_a_call_and_a_barrier(session):
    job = stop_at(session, "load")
    for marker in ("call", "after the call", "barrier", "after the barrier"):
        focus = job.json("next")["focus"]
        check_at(session, focus, marker)
        session.equal(focus["thread"][0], THREAD, "the thread in focus")
    finish(session, job)


@test(
    timeout=30,
    alone=True,
    cases={name: (name,) for name in ("barrier_ids", "cluster_branch", "spin_flag")},
)
def step_in_a_hang_comes_back(session, program):
    job = session.hang(program)
    before = job.dump()["findings"][0]["kind"]
    job.json("pause")
    job.json("step", "--timeout", 3, status=None)
    job.json("continue")
    session.equal(job.dump()["findings"][0]["kind"], before, "the finding after a step")
    job.release()


@test()
def until_moves_only_chosen_warps(session):
    def other_warps():
        places = {(w["block"][0], w["warp"]): w["pc"] for w in job.json("warps")["warps"]}
        del places[BLOCK, THREAD // 32]
        return places

    job = stop_at(session, "load")
    before = other_warps()
    stop = job.json("until", location(SOURCE, "after the call"))
    session.equal(stop["arrived"], 1, "the warps that arrived")
    check_at(session, stop["focus"], "after the call")
    session.equal(other_warps(), before, "the other warps")
    finish(session, job)


@test()
def shell_script(session):
    job = start_held(session)
    commands = [f"b {location(SOURCE, 'result')}", "c", "bt", "info locals", "p settings.offset"]
    output = job.text("shell", *(word for command in commands for word in ("-e", command)))
    session.contains(output, "history", "the locals")
    session.contains(output.splitlines()[-1], "10", "the printed value")
    job.ends_with(0)
