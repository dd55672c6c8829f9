"""Dumps of programs of every kind, with and without a full queue behind the stuck kernel."""

import errno
import sys

from .expectations import check_finding, check_kernel, marked, places, wait_until_held
from .harness import test

BUSY_DUMPS = 6
FILTER_PROBE = """
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for call in ("ptrace", "process_vm_readv", "process_vm_writev"):
    ctypes.set_errno(0)
    getattr(libc, call)(*[ctypes.c_long(-1)] * 6)
    print(f"{call}: {ctypes.get_errno()}")
"""


@test()
def filter_denies_ptrace(session):
    command = [sys.executable, "-c", FILTER_PROBE]
    filtered = session.spawn("filtered", command)
    unfiltered = session.spawn("unfiltered", command, confine=["--no-filter"])
    for call in ("ptrace", "process_vm_readv", "process_vm_writev"):
        session.equal(filtered.fact(call), errno.EPERM, f"errno of {call}")
        session.check(unfiltered.fact(call) != errno.EPERM, f"{call} is denied without the filter")


def check_full_gpu(session, job, report):
    blocks, warps = job.fact("blocks"), job.fact("warps")
    check_kernel(session, report, "fill", warps)
    kernel = report["kernels"][0]
    session.equal(kernel["grid"], [blocks, 1, 1], "the grid")
    session.equal(kernel["block"], [1024, 1, 1], "the block")
    session.equal(kernel["resident_blocks"], blocks, "resident_blocks")
    groups = report["groups"]
    session.equal(sum(group["warps"] for group in groups), warps, "the sum of the groups")
    session.equal(groups[0]["warps"], warps - blocks, "the largest group")
    for marker in ("waits here", "calls here", "the others wait here"):
        session.contains(places(report), marked("fill_gpu.cu", marker), "the stacks")


@test(alone=True)
def full_gpu(session):
    job = session.hang("fill_gpu")
    session.check("0" not in job.proc_status()["Uid"], "the job runs as root")
    session.equal(job.proc_status()["Seccomp"], ["2"], "the job's seccomp mode")
    report = job.dump()
    check_full_gpu(session, job, report)
    session.equal(report["pid"], job.pid, "pid")
    session.equal(job.snapshot.stat().st_mode & 0o777, 0o600, "the snapshot's mode")
    session.equal(session.json("show", job.snapshot)["groups"], report["groups"], "saved groups")
    session.contains(session.cli("dump"), "fill_gpu.cu", "the text of a second dump")
    job.wait_for_state("standby")
    session.check("finished" not in job.output, "the kernel ended before its release")
    job.release()
    session.equal(job.fact("result"), "cudaSuccess", "the result")


@test(
    alone=True,
    cases={
        "one_stream": (),
        "one_stream_large": ("--large-arguments",),
        "16_streams": ("--streams", "16"),
        "16_streams_large": ("--streams", "16", "--large-arguments"),
    },
)
def full_queue(session, *options):
    job = session.hang("fill_gpu", "--behind", "30000", *options)
    wait_until_held(job)
    check_full_gpu(session, job, job.dump())
    job.release()


@test(alone=True)
def many_streams_behind(session):
    """These calls fit, so the thread gets as far as its synchronization."""
    job = session.hang("fill_gpu", "--behind", "5000", "--streams", "16")
    job.wait_for("queued")
    check_full_gpu(session, job, job.dump())
    job.release()


@test()
def full_queue_without_pacing(session):
    job = session.hang("spin_flag", "--behind", "5000", run=["--no-pacing"])
    job.wait_for_status(
        "a blocked call", lambda status: status["launches"] > 100 and status.get("calls")
    )
    report = job.json("dump", "--timeout", "2", status=None)
    session.check(report.get("unavailable") or report.get("kernels"), "neither warps nor a reason")
    session.check(report.get("launches"), "the host side is missing")
    job.release()


@test(
    cases={
        "shared_runtime": (["spin_flag"], "await_sequence", 2),
        "static_runtime": (["spin_flag_static"], "await_sequence", 2),
        "driver_api": (["driver_api", "spin_flag.cubin"], "await_sequence", 2),
        "graph_replay": (["spin_graph"], "await_epoch", 16),
    }
)
def program(session, command, kernel, warps):
    job = session.hang(*command)
    report = job.dump()
    check_kernel(session, report, kernel, warps)
    session.check(report["launches"], "the launch history is empty")
    job.release()


@test(
    slow=True,
    cases={
        "triton": ("spin_triton.py", "split_sum", 16),
        "cupy": ("spin_cupy.py", "await_host", 4),
    },
)
def framework(session, source, kernel, warps):
    program(session, [source], kernel, warps)


@test(slow=True, alone=True)
def jax(session):
    job = session.start("slow_jax.py", "--pause")
    job.wait_for("paused")
    session.wait_for_turn()
    job.send()
    job.wait_for("ready")
    session.equal(job.fact("platform"), "gpu", "JAX's platform")
    job.wait_for_status("a blocked call", lambda status: status.get("calls"))
    # JAX waits outside CUDA, and a dump can fall between two products.
    session.check(any(job.dump("--force")["groups"] for _ in range(3)), "no warp in three dumps")
    session.check(job.json("launches")["launches"], "the launch history is empty")
    job.release()


@test(alone=True, timeout=60, cases={"synchronizing": ("loop",), "printing": ("chatter",)})
def busy_loop(session, command):
    job = session.puppet("tick", command)
    check_finding(session, job.dump(look="moving"), "progressing")
    session.equal(job.attaches(), 0, "the attaches for a job that moves")
    for index in range(BUSY_DUMPS * (5 if session.long else 1)):
        report = job.json("dump", "--quick", "--warps", quiet=True)
        session.equal((report["look"], report.get("unavailable")), ("gpu", None), f"dump {index}")
    check_finding(session, job.dump("--warps"), "progressing")
    job.do("join")
    job.exits_cleanly()


@test()
def plain_preload(session):
    preload = {"LD_PRELOAD": session.stage / "lib" / "libwarpspy.so"}
    job = session.hang("spin_flag", agent=False, env=preload)
    check_kernel(session, job.dump(), "await_sequence", 2)
    job.release()


@test()
def arguments_stay_private(session):
    job = session.hang("spin_flag", "--seconds=299")
    command = job.dump()["command"]
    session.check("spin_flag" in command and "299" not in command, f"the command is {command!r}")
    job.release()


@test()
def launch_history(session):
    job = session.hang("launch_paths")
    launches = job.json("launches")["launches"]
    kernels = [launch for launch in launches if "Graph" not in launch["call"]]
    session.equal([launch["grid"][0] for launch in kernels], [1, 2, 3, 4], "the grids launched")
    session.check(all("count" in launch["kernel"] for launch in kernels), "a launch lacks its name")
    session.contains(launches[-1]["call"], "cuGraphLaunch", "the last launch")
    session.equal(job.fact("blocks"), 15, "the number of blocks that ran")
    job.release()


@test()
def status_ps_and_warps(session):
    job = session.hang("spin_flag")
    bare = session.hang("idle_input", agent=False)
    status = job.wait_for_status("a blocked call", lambda status: status.get("calls"))
    session.contains(status["calls"][0]["call"], "Synchronize", "the blocked call")
    session.equal(status["state"], "standby", "the state")
    session.check(status["debugger"]["available"], f"no debugger API: {status['debugger']}")
    listed = session.json("ps")
    session.equal([agent["pid"] for agent in listed["agents"]], [job.pid], "the agents")
    session.contains([other["pid"] for other in listed["without_agent"]], bare.pid, "the others")
    session.equal(len(job.json("warps")["warps"]), 2, "the number of warps")
    for command in ("status", "ps", "launches", "warps"):
        session.check(session.cli(command), f"{command} printed nothing")
    job.release()


@test(alone=True)
def several_clients(session):
    job = session.hang("spin_flag")
    for client in [job.background("dump") for _ in range(4)]:
        client.ends_with(0)
        session.contains(client.output, "await_sequence", "a dump")
    job.release()
