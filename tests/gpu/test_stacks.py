"""The first screen gives the user's own line, for unchanged PyTorch scripts."""

from .expectations import check_finding, location, marked, place
from .harness import test

SCRIPT = "stuck_training.py"
SCREEN_LINES = 24


def first_screen(session, mode, is_stuck):
    """The report, and the text for it, once its first finding meets `is_stuck`."""
    job = session.hang(SCRIPT, mode)
    snapshot = session.new_file(mode, ".warpspy")

    def look():
        report = job.json("dump", "-o", snapshot, quiet=True)
        return is_stuck(report["findings"][0]) and report

    job.wait_for("step 1: .*")
    report = session.until("the hang", look)
    text = session.cli("show", snapshot)
    session.cli("show", "--full", snapshot)
    session.check(len(text.splitlines()) <= SCREEN_LINES, "the text is longer than a screen")
    return report, text


def is_at(marker):
    return lambda finding: place(finding.get("site", {})) == marked(SCRIPT, marker)


@test(slow=True)
def lock_taken_twice(session):
    def stands(finding):
        return is_at("takes the lock")(finding) and "waiting for a lock" in finding["summary"]

    report, text = first_screen(session, "lock", stands)
    check_finding(session, report, "host-deadlock")
    session.contains(text.splitlines()[1], location(SCRIPT, "takes the lock"), "the cause")
    session.contains(text, f"save_checkpoint {location(SCRIPT, 'holds the lock')}", "the text")


@test(slow=True)
def loader_worker_reads(session):
    report, text = first_screen(session, "loader", is_at("reads the shard"))
    check_finding(session, report, "idle")
    for part in ("DataLoader worker", "shard-2.bin", location(SCRIPT, "reads the shard")):
        session.contains(text.splitlines()[1], part, "the verdict")
    session.contains(text, f"train {location(SCRIPT, 'asks for a batch')}", "the text")
    session.equal(len(report["children"]), 2, "the number of workers")


@test(slow=True, timeout=90)
def compiled_triton_kernel(session):
    report, text = first_screen(session, "compiled", lambda finding: finding["role"] == "cause")
    finding = check_finding(session, report, "spin-wait")
    session.equal(place(finding.get("launch_site", {})), marked(SCRIPT, "is compiled"), "the site")
    session.contains(text, f"from reduce_loss {location(SCRIPT, 'is compiled')}", "the text")
    session.contains(text, location(SCRIPT, "reads the loss"), "the text")
