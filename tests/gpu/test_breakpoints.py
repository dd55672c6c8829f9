"""Every form of location, conditions, and a breakpoint's life."""

from .expectations import check_kernel, location, marked, number, place, wait_for_report
from .harness import test
from .subject import SOURCE, TOTAL, check_at, finish, resume, start_held


def remaining_stops(job):
    """Continues until the program ends, and returns the focus of each stop on the way."""
    focuses = []
    while True:
        stop = resume(job)
        if stop["reason"] != "breakpoint":
            job.ends_with(0)
            return focuses
        focuses.append(stop["focus"])


@test(
    cases={
        "plain": ("transform", "transform", 1),
        "qualified_template": ("ops::ramp", "ramp", 2),
        "one_instance": ("ramp<int>", "ramp", 1),
        "mangled": ("_ZN3ops4rampIfEEvPT_", "ramp", 1),
        "pattern": ("*olynomia*", "polynomial", 1),
    }
)
def by_name(session, wanted, function, instances):
    job = start_held(session)
    job.json("break", wanted, "--block", 0, "--thread", 0)
    stopped = [focus["function"] for focus in remaining_stops(job)]
    session.check(all(function in name for name in stopped), f"stopped in {stopped}")
    session.equal((len(stopped), len(set(stopped))), (instances, instances), "stops and functions")
    session.equal(job.fact("total"), TOTAL, "the program's total")


@test()
def any_kernel(session):
    job = start_held(session)
    job.json("break", "*", "--block", 0, "--thread", 0)
    session.equal(len({focus["function"] for focus in remaining_stops(job)}), 3, "kernels entered")


@test()
def every_inlined_copy(session):
    job = start_held(session)
    job.json("break", location(SOURCE, "inside twice"), "--block", 1, "--thread", 2)
    focuses = remaining_stops(job)
    session.equal(len({focus["pc"] for focus in focuses}), 2, "the copies stopped in")
    for focus in focuses:
        check_at(session, focus, "inside twice")


@test()
def offset_and_address(session):
    job = start_held(session)
    job.json("break", "transform+0x40", "--block", 0, "--thread", 0, "--temporary")
    pc = number(resume(job)["focus"]["pc"])
    (function,) = [f for f in job.json("functions", "transform")["functions"] if f["kernel"]]
    session.equal(pc - number(function["address"]), 0x40, "the offset")
    job.json("break", f"*{pc + 0x20:#x}", "--block", 0, "--thread", 0)
    session.equal(number(resume(job)["focus"]["pc"]), pc + 0x20, "the address")
    finish(session, job)


@test()
def hit_count_and_switches(session):
    job = session.puppet()
    made = job.json("break", "tick", "--after", 2)
    job.do("tick", "tick")
    job.begin("tick")
    session.equal(job.json("wait")["breakpoint"], made["number"], "the breakpoint hit")
    session.equal(job.json("breakpoints")["breakpoints"][0]["hits"], 3, "the hits")
    job.json("disable", made["number"])
    job.json("continue")
    job.do("tick")
    job.json("enable", made["number"])
    job.begin("tick")
    session.equal(job.json("wait")["reason"], "breakpoint", "the reason once enabled")
    job.json("delete", made["number"])
    job.json("continue")
    job.do("tick")
    job.wait_for_state("standby")
    job.exits_cleanly()


@test()
def pending_across_reloads(session):
    job = session.puppet()
    events = job.background("events", "--json")
    session.check(not job.json("break", "await_sequence").get("sites"), "sites before the load")
    for _ in range(2):
        job.begin("module")
        session.equal(job.json("wait")["focus"]["function"], "await_sequence", "the function")
        job.json("continue")
        job.settle()
        session.check(not job.json("breakpoints")["breakpoints"][0].get("sites"), "stale sites")
    events.wait_for(r'.*"action": ?"resolved".*')
    job.exits_cleanly()


@test()
def suggests_near_names(session):
    job = session.puppet("tick")
    session.contains(" ".join(job.json("break", "tock").get("suggestions", [])), "tick", "the hint")
    job.exits_cleanly()


@test()
def dump_and_carry_on(session):
    job = session.start("hello", run=["--break-dump", "hello"])
    job.ends_with(0)
    report = wait_for_report(session)
    session.equal(report["trigger"], "breakpoint", "the trigger")
    check_kernel(session, report, "hello", 1)


@test(alone=True)
def optimized_line(session):
    job = session.start("fill_gpu", run=["--break", location("fill_gpu.cu", "waits here")])
    session.equal(place(job.json("wait")["focus"]), marked("fill_gpu.cu", "waits here"), "the stop")
    frames = job.json("bt")["frames"]
    session.equal([bool(frame.get("inlined")) for frame in frames], [True, False], "inlined")
    session.equal(place(frames[-1]), marked("fill_gpu.cu", "calls here"), "the caller")
    job.json("delete", "--all")
    job.json("continue")
    job.release()


@test(slow=True)
def triton_line(session):
    source, marker = "spin_triton.py", "arrives here"
    job = session.start(source, run=["--break", location(source, marker)])
    session.equal(place(job.json("wait")["focus"]), marked(source, marker), "the stop")
    session.contains(job.text("list"), marker, "the source")
    job.json("delete", "--all")
    job.json("continue")
    job.release()


@test(alone=True, timeout=120)
def none_is_lost_among_other_debugged_processes(session):
    """If they stepped over breakpoints at once, the driver would soon time out on one."""
    ticks = 40
    session.hang("spin_flag", agent=False)
    jobs = [session.puppet() for _ in range(3)]
    for job in jobs:
        job.json("break", "tick", "--after", 1_000_000)
    for job in jobs:
        for _ in range(ticks):
            job.begin("tick")
    for job in jobs:
        job.settle()
        hits = job.json("breakpoints")["breakpoints"][0]["hits"]
        session.equal(hits, ticks, "the hits")
        job.exits_cleanly()


@test(alone=True, timeout=40)
def outlasts_a_full_gpu_stepping_past_it(session):
    job = session.start("fill_gpu", "--pause")
    job.wait_for("paused")
    job.json("break", "fill")
    job.send()
    session.equal(job.json("wait")["reason"], "breakpoint", "the reason")
    session.check(job.json("breakpoints")["breakpoints"][0]["hits"] > 100, "few warps are at it")
    job.json("continue")
    session.equal(len(job.json("breakpoints")["breakpoints"]), 1, "the breakpoints left")
    job.json("delete", 1)
    job.text("continue", status=None)
    job.wait_for("ready")
    job.release()
