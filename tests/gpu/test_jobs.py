"""A real two-rank NCCL job on one GPU."""

from .expectations import check_finding
from .harness import test
from .nccl import start_rank


def check_odd_rank(session, report, kind, running, others_running):
    finding = check_finding(session, report, kind)
    session.equal((finding.get("ranks"), finding.get("others")), ([1], [0]), "the two sides")
    session.contains(finding.get("running"), running, "what rank 1 runs")
    session.contains(finding.get("others_running"), others_running, "what rank 0 runs")


@test(
    slow=True,
    alone=True,
    cases={
        "absent": ("absent", "straggler", "", "AllReduce"),
        "stuck": ("stuck", "straggler", "await_sequence", "AllReduce"),
        "mismatch": ("mismatch", "collective-mismatch", "Broadcast", "Reduce"),
    },
)
def nccl(session, bug, *expected):
    ranks = [start_rank(session, rank, "ranks.py", bug) for rank in range(2)]
    for rank in ranks:
        rank.wait_for("paused")
    session.wait_for_turn()
    for rank in ranks:
        rank.send()
        rank.wait_for("ready")
    saved = session.folder / f"nccl-{bug}"
    launcher = ["--via", "env"] if bug == "absent" else []
    report = session.json("dump", "--all", *launcher, "-o", saved)
    check_odd_rank(session, report, *expected)
    check_odd_rank(session, session.json("show", saved), *expected)
    session.cli("show", saved)
    first, second = (rank["collective_launches"] for rank in report["ranks"])
    session.equal(first - second, int(bug == "absent"), "how many collectives rank 1 is behind")
    if bug == "stuck":
        check_finding(session, report["states"][0]["report"], "spin-wait")
