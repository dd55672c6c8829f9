"""A real two-rank NCCL job on one GPU."""

from .expectations import check_finding
from .harness import test


def start_rank(session, rank, bug):
    # NCCL refuses two ranks on one GPU unless it takes them for two hosts.
    settings = {
        "RANK": rank,
        "WORLD_SIZE": 2,
        "NCCL_HOSTID": f"host{rank}",
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_IB_DISABLE": 1,
        "NCCL_DEBUG": "WARN",
    }
    return session.start("ranks.py", bug, session.scratch / "meeting", env=settings)


@test(
    slow=True,
    cases={
        "absent": ("absent", "straggler", [[1]]),
        "stuck": ("stuck", "straggler", [[1]]),
        # Of two ranks that disagree, either can be called the odd one.
        "mismatch": ("mismatch", "collective-mismatch", [[0], [1], [0, 1]]),
    },
)
def nccl(session, bug, kind, odd_ranks):
    ranks = [start_rank(session, rank, bug) for rank in range(2)]
    for rank in ranks:
        rank.wait_for("ready")
    saved = session.folder / f"nccl-{bug}"
    live = check_finding(session, session.json("dump", "--all", "-o", saved), kind)
    session.contains(odd_ranks, live.get("ranks"), "the ranks that may be named")
    shown = check_finding(session, session.json("show", saved), kind)
    session.equal(shown.get("ranks"), live.get("ranks"), "the odd ranks in saved files")
    session.cli("show", saved)
