"""Variables of every kind, in registers, spills and callers' frames, beside cuda-gdb's."""

from . import cuda_gdb
from .expectations import location
from .harness import test
from .subject import resume, start_held

PROGRAM = "variables_subject"
SOURCE = f"{PROGRAM}.cu"
KERNEL = "scale flag pair.first pair.second history[1] wide narrow precise point.y out[2]"
GLOBALS = """nodes[0].next->low nodes[1].high nodes[1].real grid[1][2] (int)mode sign elapsed
    (int)greeting[1] ::shadowed weights[2]"""
# In the order in which they run: the marked line, and expressions for each frame there.
STOPS = {
    "inlined": ["number doubled", KERNEL],
    "inner block": [f"shadowed {KERNEL}"],
    "leaf": ["counter+0", "depth cell kept", f"shadowed *cell==tile[3] {KERNEL}"],
    "sum": [f"shadowed odd tile[0] {KERNEL} {GLOBALS}"],
    "method": ["extra", "wide narrow"],
    "spilled": ["a b c d e f g h i j k l m"],
}
SEPARATOR = "next-frame"


def ask_gdb(session):
    commands = ["set breakpoint pending on"]
    for index, (marker, frames) in enumerate(STOPS.items()):
        commands += [f"tbreak {location(SOURCE, marker)}", "continue" if index else "run"]
        for level, expressions in enumerate(frames):
            commands += [f"echo {SEPARATOR}\\n", f"frame {level}"]
            commands += cuda_gdb.show(expressions.split())
    output = cuda_gdb.run(session, *commands, arguments=[f"./{PROGRAM}"])
    return [cuda_gdb.values(part) for part in output.split(SEPARATOR)[1:]]


@test(alone=True, timeout=45)
def every_kind_as_in_cuda_gdb(session):
    answers = iter(ask_gdb(session))
    job = start_held(session, program=PROGRAM)
    compared, different = 0, {}
    for marker, frames in STOPS.items():
        job.json("break", location(SOURCE, marker), "--temporary")
        resume(job)
        for level in range(len(frames)):
            for expression, theirs in next(answers).items():
                shown = job.json("print", expression, "--frame", level, status=None)
                ours = shown.get("value") or f"<{shown.get('error')}>"
                compared += 1
                if ours != theirs:
                    different[f"{marker} #{level} {expression}"] = (ours, theirs)
    session.check(compared > 50, f"cuda-gdb gave only {compared} values")
    session.equal(different, {}, "the values that differ, ours first")
    job.json("continue")
    job.ends_with(0)
