"""Checks that several areas share."""

from .harness import line_of


def number(value):
    """A JSON field as a number, whether it is one or a hex string."""
    return int(value, 0) if isinstance(value, str) else value


def place(frame):
    """A frame's or a thread's file name and line."""
    return frame.get("file", "").rpartition("/")[2], frame.get("line")


def marked(source, marker):
    return source, line_of(source, marker)


def location(source, marker):
    return f"{source}:{line_of(source, marker)}"


def places(report):
    """Every file and line in the stacks of a report's groups, divergent lanes included."""
    stacks = [stack for group in report["groups"] for stack in [group, *group.get("elsewhere", [])]]
    return {place(frame) for stack in stacks for frame in stack["frames"]}


def check_finding(session, report, kind, job=None, facts=()):
    """Checks the first finding's kind, and the fields whose values `job` has printed."""
    finding = report["findings"][0]
    if session.check(
        finding["kind"] == kind, f"{finding['kind']}, not {kind}: {finding.get('summary')}"
    ):
        for name in facts:
            session.equal(number(finding.get(name)), job.fact(name), name)
    return finding


def check_kernel(session, report, name, warps):
    found = [(kernel["name"], kernel["warps"]) for kernel in report["kernels"] if kernel["warps"]]
    session.check(
        len(found) == 1 and name in found[0][0] and found[0][1] == warps,
        f"resident kernels are {found}, not {name} with {warps} warps",
    )


def is_held(status):
    return any(call.get("held") for call in status.get("calls", []))


def wait_until_held(job):
    job.wait_for_status("a thread held by pacing", is_held)


def reports_in(session):
    """The snapshots that the agent has saved by itself."""
    return sorted(session.folder.glob("warpspy-*.warpspy"))


def wait_for_report(session):
    (path, *_) = session.until("a saved report", lambda: reports_in(session))
    return session.json("show", path)
