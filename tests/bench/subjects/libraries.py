"""Healthy library kernels: `libraries.py NAME...` repeats each from one input line to the next."""

import importlib
import os
import select
import sys
import time

BATCH_SECONDS = 0.2


def torch_work(name):
    import torch
    import torch.nn.functional as F
    from torch.nn.attention import SDPBackend, sdpa_kernel

    def random(*shape, dtype=torch.float32):
        return torch.randn(*shape, device="cuda").to(dtype)

    def product(size, dtype, depth=None):
        a, b = random(size, depth or size, dtype=dtype), random(depth or size, size, dtype=dtype)
        return lambda: a @ b

    def fp8():
        a, one = random(16384, 16384, dtype=torch.float8_e4m3fn), torch.ones((), device="cuda")
        return lambda: torch._scaled_mm(a, a.t(), one, one, out_dtype=torch.bfloat16)

    def attention(backend, backward=False):
        q = random(1, 16, 32768, 128, dtype=torch.bfloat16).requires_grad_(backward)

        def run():
            with sdpa_kernel(backend):
                return F.scaled_dot_product_attention(q, q, q, is_causal=True)

        if not backward:
            return run
        out = run()
        return lambda: torch.autograd.grad(out, q, out, retain_graph=True)

    def on(function, *shape, dtype=torch.float32):
        x = random(*shape, dtype=dtype)
        return lambda: function(x)

    def convolution(function, shape, kernel, dtype):
        weight = random(shape[1], shape[1], *kernel, dtype=dtype)
        return on(lambda x: function(x, weight), *shape, dtype=dtype)

    def contended(dtype, function):
        x, ones = torch.zeros(4, device="cuda", dtype=dtype), random(1 << 17, dtype=dtype)
        index = torch.zeros(1 << 17, device="cuda", dtype=torch.int64)
        return lambda: function(x, index, ones)

    def cholesky():
        matrix = torch.eye(16384, device="cuda") + 0.001
        return lambda: torch.linalg.cholesky_ex(matrix)

    half, large = torch.float16, 1 << 27
    makers = {
        "gemm_fp16": lambda: product(16384, half),
        "gemm_bf16": lambda: product(16384, torch.bfloat16),
        "gemm_fp32": lambda: product(8192, torch.float32),
        "gemm_fp64": lambda: product(8192, torch.float64),
        "gemm_complex": lambda: product(4096, torch.complex64),
        "gemm_deep": lambda: product(256, half, 1 << 21),
        "gemm_fp8": fp8,
        "gemm_batched": lambda: on(lambda x: x @ x, 64, 2048, 2048, dtype=half),
        "conv2d": lambda: convolution(F.conv2d, (32, 512, 96, 96), (5, 5), half),
        "conv3d": lambda: convolution(F.conv3d, (4, 128, 48, 48, 48), (3, 3, 3), torch.float32),
        "conv_transposed": lambda: convolution(F.conv_transpose2d, (32, 256, 96, 96), (5, 5), half),
        "attention_flash": lambda: attention(SDPBackend.FLASH_ATTENTION),
        "attention_backward": lambda: attention(SDPBackend.FLASH_ATTENTION, True),
        "attention_efficient": lambda: attention(SDPBackend.EFFICIENT_ATTENTION),
        "attention_cudnn": lambda: attention(SDPBackend.CUDNN_ATTENTION),
        "sort": lambda: on(torch.sort, large),
        "sort_rows": lambda: on(torch.sort, 32768, 4096),
        "top_k": lambda: on(lambda x: x.topk(1000), 8, large // 8),
        "kth_value": lambda: on(lambda x: x.kthvalue(1000), 2, 1 << 23),
        "scan": lambda: on(lambda x: x.cumsum(0), 4 * large),
        "scan_columns": lambda: on(lambda x: x.cumsum(0), 1 << 20, 32),
        "scan_maximum": lambda: on(lambda x: x.cummax(1), 2, 1 << 24),
        "softmax": lambda: on(lambda x: x.softmax(1), 2, large // 2),
        "layer_norm": lambda: on(lambda x: F.layer_norm(x, x.shape[1:]), 2, large // 2),
        "distances": lambda: on(lambda x: torch.cdist(x, x, p=3), 2048, 4096),
        "fft": lambda: on(torch.fft.fft, large),
        "cholesky": cholesky,
        "scatter_maximum": lambda: contended(
            torch.float32, lambda x, i, v: x.scatter_reduce(0, i, v, "amax")
        ),
    }
    return makers[name](), torch.cuda.synchronize


def triton_work(name):
    import libraries_triton
    import torch

    return getattr(libraries_triton, name)(), torch.cuda.synchronize


def xla_work(name):
    import jax
    import jax.numpy as jnp

    function, shape = {
        "product": (lambda x: jnp.tanh(x @ x) @ x, (8192, 8192)),
        "sort": (lambda x: jnp.sort(x, axis=1), (4096, 16384)),
        "scan": (lambda x: jax.lax.cumlogsumexp(x, axis=1), (64, 1 << 20)),
    }[name]
    x, compiled, last = jnp.ones(shape), jax.jit(function), []

    def run():
        last[:] = [compiled(x)]

    return run, lambda: last[0].block_until_ready()


def repeat(name):
    family, _, rest = name.partition("_")
    makers = {"triton": triton_work, "xla": xla_work}
    run, wait = makers[family](rest) if family in makers else torch_work(name)
    for _ in range(2):
        started = time.monotonic()
        run()
        wait()
    count = min(100, 1 + int(BATCH_SECONDS / (time.monotonic() - started)))
    print(f"running {name}.", flush=True)
    while not select.select([sys.stdin], [], [], 0)[0]:
        for _ in range(count):
            run()
        wait()
    os.read(0, 1)


importlib.import_module("jax" if sys.argv[1].startswith("xla_") else "torch")
os.read(0, 1)
for argument in sys.argv[1:]:
    repeat(argument)
