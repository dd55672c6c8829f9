"""How often the first finding is right, on seeded bugs and on healthy library kernels.

The right answers are model-labelled.
"""

import json
from dataclasses import asdict, dataclass

SEEDED = {
    "mbarrier-wait": "more_bytes fewer_arrivals wrong_parity short_producer no_release",
    "register-wait": "registers no_decrease",
    "barrier-wait": "barrier_id barrier_count",
    "warp-wait": "tail_shuffle tail_vote half_sync",
    "spin-wait": "lost_flag held_lock",
    "endless-loop": "zero_step tile_cycle self_link full_table narrow_index nan_scale"
    " stalled_search nan_search",
    "grid-wait": "early_exit extra_sync",
    "not-resident": "oversized",
}
SEEDED_TRITON = {
    "spin-wait": "split_flag held_lock volatile_flag",
    "endless-loop": "parent_cycle nan_search zero_step",
}
PRODUCTS = "gemm_fp16 gemm_bf16 gemm_fp32 gemm_fp64 gemm_complex gemm_deep gemm_fp8 gemm_batched"
LAYERS = """attention_flash attention_backward attention_efficient attention_cudnn conv2d conv3d
    conv_transposed"""
IRREGULAR = """sort sort_rows top_k kth_value scan scan_columns scan_maximum softmax layer_norm
    distances fft scatter_maximum cholesky"""
TRITON = "triton_product triton_lock triton_search"
XLA = "xla_product xla_sort xla_scan"
RETAKES = 3


@dataclass
class Tally:
    """Outcomes by name. One that is neither right nor wrong claims nothing."""

    work: str
    right: list
    undecided: list
    wrong: list

    def markdown(self):
        total = len(self.right) + len(self.undecided) + len(self.wrong)
        result = f"{len(self.right)} of {total} right, {len(self.wrong)} confidently wrong"
        met = len(self.right) >= 0.9 * total and not self.wrong
        target = "90% right, none confidently wrong"
        return f"| {self.work} | {result} | | | {target} | {'yes' if met else 'no'} |"

    def json(self):
        return asdict(self)


def cases(table):
    return [(name, kind) for kind, names in table.items() for name in names.split()]


def judge_bug(tally, job, name, kind):
    job.wait_for("paused")
    job.send()
    job.wait_for("ready")
    finding = job.dump(name=name)["findings"][0]
    job.release()
    if finding["kind"] == kind and finding["role"] == "cause":
        tally.right.append(name)
    elif finding["role"] == "cause" or finding["kind"] == "progressing":
        tally.wrong.append(f"{name}: {finding['kind']}")
    else:
        tally.undecided.append(name)


def seeded(session, _length):
    tally = Tally("Seeded bugs in CUDA", [], [], [])
    jobs = [session.start("seeded", name, "--pause") for name, _ in cases(SEEDED)]
    for job, (name, kind) in zip(jobs, cases(SEEDED), strict=True):
        judge_bug(tally, job, name, kind)
    return [tally]


def seeded_triton(session, _length):
    tally = Tally("Seeded bugs in Triton", [], [], [])
    settings = {"TRITON_DISABLE_LINE_INFO": 1, "TRITON_CACHE_DIR": session.scratch}
    jobs = [
        session.start("seeded_triton.py", name, env=settings) for name, _ in cases(SEEDED_TRITON)
    ]
    for job, (name, kind) in zip(jobs, cases(SEEDED_TRITON), strict=True):
        judge_bug(tally, job, name, kind)
    return [tally]


def judge_healthy(session, tally, job, name):
    """Only a dump that catches warps counts as right, and any that names a cause is wrong."""
    job.wait_for(f"running {name}.")
    outcome = tally.undecided
    for _ in range(RETAKES):
        path = session.new_file(name, ".warpspy")
        report = json.loads(job.text("dump", "--json", "--warps", "--force", "-o", path))
        if any(finding["role"] == "cause" for finding in report["findings"]):
            outcome = tally.wrong
        elif any(kernel["warps"] for kernel in report.get("kernels", [])):
            outcome = tally.right
        else:
            continue
        break
    outcome.append(name)
    job.send()


def judge_libraries(session, work, processes):
    tally = Tally(work, [], [], [])
    settings = {"TRITON_CACHE_DIR": session.scratch}
    jobs = [session.start("libraries.py", *names.split(), env=settings) for names in processes]
    for job, names in zip(jobs, processes, strict=True):
        job.send()
        for name in names.split():
            judge_healthy(session, tally, job, name)
    return [tally]


def healthy_products(session, _length):
    return judge_libraries(session, "Healthy: cuBLAS", [PRODUCTS])


def healthy_layers(session, _length):
    return judge_libraries(session, "Healthy: attention and cuDNN", [LAYERS])


def healthy_irregular(session, _length):
    return judge_libraries(session, "Healthy: sorts, scans and reductions", [IRREGULAR])


def healthy_generated(session, _length):
    return judge_libraries(session, "Healthy: Triton and XLA", [TRITON, XLA])


ROWS = [
    seeded,
    seeded_triton,
    healthy_products,
    healthy_layers,
    healthy_irregular,
    healthy_generated,
]
