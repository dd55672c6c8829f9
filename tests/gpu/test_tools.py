"""NVIDIA's other tools work with the agent in standby as they do without it."""

from pathlib import Path

from . import cuda_gdb
from .harness import Skip, test
from .harness.bundle import ROOT


def with_and_without_agent(session, tool, program):
    """Yields each run's output. The tools run as we do: they need ptrace, or the GPU's counters."""
    for agent in (False, True):
        sockets = session.scratch / "sockets"
        job = session.start(
            program, agent=agent, under=tool, confine=None, env={"WARPSPY_DIR": sockets}
        )
        job.wait()
        yield job.label, job.output


@test()
def doctor(session):
    session.contains(session.cli("doctor"), "libcudadebugger", "the checks")


@test(slow=True)
def torch_profiler(session):
    bare, job = (session.start("train.py", "profile", agent=agent) for agent in (False, True))
    session.check(bare.fact("kernels") > 0, "the profiler sees no kernels even without the agent")
    session.equal(job.fact("kernels"), bare.fact("kernels"), "the kernels profiled")
    job.ends_with(0)


@test(timeout=30)
def compute_sanitizer(session):
    tool = [session.tool("compute-sanitizer"), "--target-processes", "all"]
    for label, output in with_and_without_agent(session, tool, "fault_load"):
        session.contains(output, "Invalid __global__ read", f"the output of {label}")


@test(alone=True, timeout=30)
def nsight_compute(session):
    tool = [session.tool("ncu"), "--clock-control", "none", "--metrics", "gpu__time_duration.sum"]
    for label, output in with_and_without_agent(session, tool, "hello"):
        session.contains(output, "gpu__time_duration.sum", f"the output of {label}")


@test(alone=True, timeout=30)
def cuda_gdb_launches(session):
    preload = f"set environment LD_PRELOAD {session.stage / 'lib' / 'libwarpspy.so'}"
    sockets = f"set environment WARPSPY_DIR {session.scratch / 'sockets'}"
    commands = [preload, sockets, "break hello", "run", "info cuda kernels", "delete", "continue"]
    output = cuda_gdb.run(session, *commands, arguments=["./hello"])
    for part in ("Switching focus to CUDA kernel", "Hello from the GPU", "exited normally"):
        session.contains(output, part, "cuda-gdb's output")


@test(alone=True, timeout=30, cases={"fresh": (False,), "after_dump": (True,)})
def cuda_gdb_attaches(session, dump_first):
    job = session.hang("spin_flag", confine=["--no-filter"])
    if dump_first:
        job.dump()
        job.wait_for_state("standby")
    output = cuda_gdb.run(session, "bt", "detach", arguments=["-p", job.pid])
    session.contains(output, "await_sequence", "cuda-gdb's backtrace")
    job.release()


@test()
def source_compiles_with_this_toolkit(session):
    script = [ROOT / "bin" / "toolkit-folder", "include", session.tool("nvcc")]
    asked = session.spawn("toolkit-folder", ["bash", *script], confine=None)
    asked.ends_with(0)
    include = Path(asked.output.strip())
    toolkit = include.parents[2 if include.parents[1].name == "targets" else 0]
    headers = [*include.glob("cudadebugger.h"), *toolkit.glob("extras/*/*/cudadebugger.h")]
    if not headers:
        raise Skip(f"needs cudadebugger.h under {toolkit}")
    source = ROOT / "source"
    command = [session.tool("cc"), "-fsyntax-only", "-Wall", "-Werror", "-D_GNU_SOURCE"]
    command += ['-DWARPSPY_VERSION=""', "-I", source, "-isystem", headers[0].parent]
    session.spawn("cc", [*command, *source.rglob("*.c")], confine=None).ends_with(0)
