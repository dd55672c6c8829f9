"""The ranks of a real NCCL job on one GPU."""


def start_rank(session, rank, program, *arguments, **options):
    """Starts one of two. Its last argument is the file that they meet through."""
    # NCCL refuses two ranks on one GPU unless it takes them for two hosts.
    settings = {
        "RANK": rank,
        "WORLD_SIZE": 2,
        "NCCL_HOSTID": f"host{rank}",
        "NCCL_SOCKET_IFNAME": "lo",
        "NCCL_IB_DISABLE": 1,
        "NCCL_DEBUG": "WARN",
    }
    return session.start(program, *arguments, session.scratch / "meeting", env=settings, **options)
