"""Core files, pages, profiles, and the host's side of a report."""

import contextlib
import json
import os
import time

from . import cuda_gdb
from .expectations import check_finding, check_kernel
from .harness import test

KERNEL_START_SECONDS = 1


def trigger_core_dump(pipe):
    with contextlib.suppress(OSError):
        descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        os.write(descriptor, b"dump\n")
        os.close(descriptor)
        return True


def driver_core_dump(session, program, flags):
    core, pipe = session.new_file(program, ".core"), session.scratch / "trigger"
    settings = {
        "CUDA_ENABLE_USER_TRIGGERED_COREDUMP": 1,
        "CUDA_COREDUMP_PIPE": pipe,
        "CUDA_COREDUMP_FILE": core,
        "CUDA_COREDUMP_GENERATION_FLAGS": flags,
    }
    job = session.hang(program, agent=False, env=settings, confine=["--no-filter"])
    # Without an agent, nothing says when the launched kernel has started.
    time.sleep(KERNEL_START_SECONDS)
    session.until("the driver's pipe", lambda: trigger_core_dump(pipe))
    job.wait()
    return job, session.json("show", core)


@test(
    alone=True,
    timeout=30,
    cases={
        "spin_lock": ("spin_lock", "spin-wait", "skip_local_memory", "address", "value"),
        "barrier_ids": ("barrier_ids", "barrier-wait", "skip_global_memory"),
        "mbarrier_bytes": (
            "mbarrier_bytes",
            "mbarrier-wait",
            "skip_global_memory",
            "pending_bytes",
        ),
    },
)
def driver_core(session, program, kind, flags, *facts):
    job, report = driver_core_dump(session, program, flags)
    check_finding(session, report, kind, job, facts)


@test(alone=True, timeout=30)
def driver_core_without_memory(session):
    flags = "skip_global_memory,skip_shared_memory,skip_local_memory"
    _, report = driver_core_dump(session, "spin_lock", flags)
    check_kernel(session, report, "insert", 7)
    finding = report["findings"][0]
    session.equal(finding.get("value"), "0x1", "the lock's word, which is still in a register")
    notes = report.get("notes", []) + finding.get("notes", [])
    session.contains(" ".join(notes), "memory", "the notes")


@test(
    timeout=30,
    cases={
        "spin_lock": ("spin_lock", "insert"),
        "mbarrier": ("mbarrier_bytes", "load_tile"),
    },
)
def our_core(session, program, kernel):
    job = session.hang(program)
    live = job.dump()["findings"][0]
    core = session.new_file(program, ".core")
    session.equal(job.json("core", core)["size"], core.stat().st_size, "the file's size")
    job.release()
    saved = check_finding(session, session.json("show", core), live["kind"])
    for field in ("address", "value", "pending_bytes", "warps"):
        session.equal(saved.get(field), live.get(field), field)
    output = cuda_gdb.run(session, f"target cudacore {core}", "bt")
    session.contains(output, kernel, "cuda-gdb's backtrace")


@test(timeout=30)
def our_core_without_global_memory(session):
    job = session.hang("spin_lock")
    core = session.new_file("spin_lock", ".core")
    job.json("core", core, "--skip", "global")
    job.release()
    report = session.json("show", core)
    check_kernel(session, report, "insert", 7)
    session.contains(" ".join(report["notes"]), "no global memory", "the notes")


@test()
def page(session):
    job = session.hang("spin_lane")
    job.dump()
    job.release()
    path = session.new_file("spin_lane", ".html")
    session.cli("show", job.snapshot, "--html", path)
    session.contains(path.read_text(), "spin_lane.cu", "the page")


@test()
def profile(session):
    job = session.hang("slow_matmul")
    folded, trace = session.new_file("stacks", ".folded"), session.new_file("launches", ".json")
    result = job.json("profile", "--samples", 5, "-o", folded, "--trace", trace)
    session.check(result["paused"] > 0, "no time paused is stated")
    stacks = [line.rpartition(" ") for line in folded.read_text().splitlines()]
    session.check(all("multiply" in stack for stack, _, _ in stacks), "a stack lacks the kernel")
    session.equal(sum(int(count) for _, _, count in stacks), 5 * 16, "the warps sampled")
    names = [event["name"] for event in json.loads(trace.read_text())["traceEvents"]]
    session.contains(" ".join(names), "multiply", "the trace")
    job.release()


@test(cases={"kernel": ("spin_flag",), "graph": ("spin_graph",)})
def launch_stack_and_health(session, program):
    job = session.hang(program, run=["--launch-stacks"])
    report = job.dump()
    session.contains(" ".join(report["launches"][-1].get("stack", [])), program, "the stack")
    session.check(report["devices"][0].get("health"), "no health from NVML")
    job.release()


@test(slow=True)
def python_stacks(session):
    job = session.hang("spin_cupy.py")
    session.contains(job.dump().get("python_stacks"), "spin_cupy.py", "the Python stacks")
    job.release()
