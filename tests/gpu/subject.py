"""What examples/debug_subject.cu computes, and stopping it at a marked line."""

from .expectations import location, marked, place

SOURCE = "debug_subject.cu"
BLOCK, THREAD, INDEX = 1, 37, 101
FACTOR = 3


def contribution(index):
    thread = index % 64
    extra = [2, 3, 5, 7][index % 4] if thread % 2 else [index, index + 1, 2 * index][index % 3]
    return (63 - thread) * FACTOR + 6 + extra + 10 + 100


TOTAL = sum(contribution(index) for index in range(128))


def start_held(session, *run, program="debug_subject"):
    """Starts the subject, held before its first kernel."""
    job = session.start(program, run=["--wait", *run])
    session.equal(job.json("wait")["reason"], "start", "the first stop")
    return job


def resume(job):
    return job.json("continue", "--wait")


def check_at(session, thread, marker):
    return session.equal(place(thread), marked(SOURCE, marker), f"the place of {marker!r}")


def stop_at(session, marker, *run):
    """Starts the subject, and stops THREAD of BLOCK at a line. No breakpoint remains."""
    job = start_held(session, *run)
    job.json("break", location(SOURCE, marker), "--block", BLOCK, "--thread", THREAD, "--temporary")
    job.focus = resume(job)["focus"]
    check_at(session, job.focus, marker)
    focused = (job.focus["block"], job.focus["thread"])
    session.equal(focused, ([BLOCK, 0, 0], [THREAD, 0, 0]), "the focus")
    return job


def finish(session, job, total=TOTAL):
    if job.json("breakpoints")["breakpoints"]:
        job.json("delete", "--all")
    job.json("continue")
    job.ends_with(0)
    session.equal(job.fact("total"), total, "the program's total")
