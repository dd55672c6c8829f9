"""Whatever happens to the CLI or to the job, and whenever, the job does as it would have."""

import random
import signal
import time

from .expectations import check_kernel
from .harness import test

TRAINING_DUMPS = 40
JAX_DUMPS = 30
OVERLAP_DUMPS = 20
LONG_FACTOR = 5
GROWTH_DUMPS = 10
# Measured with no agent involved: the driver never closes these.
DRIVER_DESCRIPTORS_PER_ATTACH = 4
ATTACH_SECONDS = 0.15
WATCH_SECONDS = 0.25
INTERRUPTIONS = 3
EXITS = 12


def dump_repeatedly(session, job, dumps, drains=True):
    """Attaches in turn at a drained moment, which need not come each time, and amid the work."""
    dumps *= LONG_FACTOR if session.long else 1
    refusals = []
    for index in range(dumps):
        option = "--force" if index % 2 else "--warps"
        report = job.json("dump", option, "--samples", 1, quiet=index > 1)
        outcome = (report["look"], report.get("unavailable"))
        if option == "--warps" and report["look"] == "refused":
            refusals.append(report["unavailable"])
        else:
            session.equal(outcome, ("gpu", None), f"dump {index}, with {option},")
        if index % 20 == 0 or index == dumps - 1:
            launches = job.json("status", quiet=True)["launches"]
            size = f"{job.descriptors()} descriptors, {job.resident_mebibytes()} MiB"
            session.note(f"{index}: {launches} launches, {size}")
    session.note(f"refusals: {refusals}")
    session.check(len(refusals) < dumps // 2 or not drains, f"it never drained: {refusals[:1]}")


@test(slow=True, timeout=290)
def training_is_bit_identical(session):
    bare = session.start("train.py", "eager", agent=False)
    job = session.hang("train.py", "eager")
    bare.release()
    dump_repeatedly(session, job, TRAINING_DUMPS)
    job.release()
    session.equal(job.fact("digests"), bare.fact("digests"), "the losses' and weights' digest")


@test(slow=True, alone=True, timeout=240)
def jax_keeps_training(session):
    """JAX replays graphs, queues host functions and sets its context, from several threads."""
    job = session.start("train_jax.py")
    job.wait_for("paused")
    session.equal(job.fact("platform"), "gpu", "JAX's platform")
    session.wait_for_turn()
    job.send()
    job.wait_for("ready")
    dump_repeatedly(session, job, JAX_DUMPS)
    job.release()
    session.check(job.fact("epochs") > 2, "it did not train meanwhile")
    session.equal(job.fact("results"), 1, "the distinct results")


OVERLAPS = {
    "host_functions": ("call-host",),
    "host_functions_with_a_lock": ("call-host-locked",),
    "context_switches": ("switch-contexts",),
    "event_creation": ("churn-events",),
    "graph_updates": ("update-graph",),
}


@test(slow=True, alone=True, timeout=240, cases=OVERLAPS)
def attach_overlaps(session, command):
    """Each loop does one kind of work that could meet an attach or a detach in the driver."""
    job = session.puppet("tick", command)
    # A launch that is held back with the lock keeps the host function before it from ending.
    dump_repeatedly(session, job, OVERLAP_DUMPS, drains=command != "call-host-locked")
    job.do("join", "tick")
    job.exits_cleanly()


@test(timeout=30)
def growth_per_attach(session):
    def cycle():
        job.json("dump", "--samples", 1, quiet=True)
        job.wait_for_state("standby")
        session.note(f"{job.descriptors()} descriptors, {job.resident_mebibytes():.2f} MiB")
        return job.descriptors(), job.resident_mebibytes()

    job = session.puppet("spin")
    _, first, *_, last = [cycle() for _ in range(GROWTH_DUMPS + 2)]
    descriptors, mebibytes = ((b - a) / GROWTH_DUMPS for a, b in zip(first, last, strict=True))
    # A client's connection may still be open at either count.
    session.check(descriptors < DRIVER_DESCRIPTORS_PER_ATTACH + 0.5, f"{descriptors} descriptors")
    session.check(mebibytes < 1, f"{mebibytes:.2f} MiB for each attach")
    job.exits_cleanly()


@test(timeout=30)
def cli_killed_at_random(session):
    moments = random.Random(1)
    job = session.hang("spin_flag")
    for _ in range(8):
        client = job.background("dump")
        time.sleep(moments.uniform(0, WATCH_SECONDS + 4 * ATTACH_SECONDS))
        client.signal(signal.SIGKILL)
    job.wait_for_state("standby")
    check_kernel(session, job.dump(), "await_sequence", 2)
    job.release()


def terminate(session, job):
    job.signal(signal.SIGTERM)
    job.ends_with(-signal.SIGTERM)


def leave(session, job):
    job.exits_cleanly()


def carry_on_after(command):
    def event(session, job):
        job.begin(command)
        job.text("continue", status=None)
        job.settle()
        job.do("release", "spin")
        check_kernel(session, job.dump(), "spin", 2)
        job.exits_cleanly()

    return event


EVENTS = {
    "sigterm": (terminate,),
    "exit": (leave,),
    "fork": (carry_on_after("fork"),),
    "reset": (carry_on_after("reset"),),
}


def check_no_socket_in_the_way(session):
    job = session.puppet()
    session.equal(session.json("status")["pid"], job.pid, "the agent found without -p")
    job.exits_cleanly()


def begin_attach(job, delay):
    """Returns the client `delay` after the agent has begun the job's first attach."""
    client = job.background("dump", "--force")
    while client.running and job.json("status", quiet=True)["state"] == "standby":
        pass
    time.sleep(delay)
    return client


@test(cases=EVENTS, timeout=45)
def during_attach(session, event):
    for round_number in range(INTERRUPTIONS):
        job = session.puppet("spin-unawaited")
        client = begin_attach(job, ATTACH_SECONDS * round_number / (INTERRUPTIONS - 1))
        event(session, job)
        session.check(client.wait() >= 0, "the CLI was killed by a signal")
    check_no_socket_in_the_way(session)


@test(slow=True, timeout=120)
def exit_from_another_thread_during_attach(session):
    for attempt in range(EXITS):
        delay = 1.5 * ATTACH_SECONDS * attempt / EXITS
        job = session.puppet("spin-unawaited" if attempt % 2 else "tick")
        client = begin_attach(job, delay)
        job.begin("exit-from-thread")
        status = job.wait()
        session.check(status == 0, f"status {status} at {delay:.3f} s: {job.output[-200:]!r}")
        session.check(client.wait() >= 0, "the CLI was killed by a signal")


@test(cases=EVENTS)
def while_stopped(session, event):
    job = session.puppet("spin-unawaited")
    job.json("pause", "--force")
    event(session, job)
    check_no_socket_in_the_way(session)
