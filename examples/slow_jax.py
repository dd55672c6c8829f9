"""progressing: a JAX loop of large matrix products that goes on for minutes."""

import sys

import example
import jax
import jax.numpy as jnp

ORDER = 8192
ROUNDS = 100_000


@jax.jit
def iterate(matrix: jax.Array, rounds: int) -> jax.Array:
    def square(_: int, current: jax.Array) -> jax.Array:
        return jnp.matmul(current, current, precision="highest")

    return jax.lax.fori_loop(0, rounds, square, matrix)


def main() -> None:
    matrix = jnp.zeros((ORDER, ORDER))
    iterate(matrix, 1).block_until_ready()
    example.expect("platform", jax.default_backend())
    if "--pause" in sys.argv:
        example.pause("paused")
    example.release_on_input()
    iterate(matrix, ROUNDS).block_until_ready()


if __name__ == "__main__":
    main()
