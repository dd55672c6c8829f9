"""progressing: a JAX loop of matrix products, each of which takes over a second."""

import os
import sys

import example
import jax
import jax.numpy as jnp

ORDER = 32768
ROUNDS = 1000


@jax.jit
def iterate(matrix: jax.Array, rounds: int) -> jax.Array:
    def square(_: int, current: jax.Array) -> jax.Array:
        return jnp.matmul(current, current, precision="highest")

    return jax.lax.fori_loop(0, rounds, square, matrix)


def main() -> None:
    # Tuning would run the product many times over.
    os.environ["XLA_FLAGS"] = "--xla_gpu_autotune_level=0"
    matrix = jnp.zeros((ORDER, ORDER))
    iterate(matrix, 0).block_until_ready()
    example.expect("platform", jax.default_backend())
    if "--pause" in sys.argv:
        example.pause("paused", hangs=False)
    example.release_on_input()
    iterate(matrix, ROUNDS).block_until_ready()


if __name__ == "__main__":
    main()
