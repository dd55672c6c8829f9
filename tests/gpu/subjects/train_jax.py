"""A small, deterministic, launch-bound JAX training loop.

Runs the same epoch again and again until a line of input, then prints how many distinct results
there were.
"""

import hashlib
import threading

import example
import jax
import jax.numpy as jnp

EPOCH_STEPS = 100
WIDTH = 64


def loss(weights, inputs):
    for weight in weights:
        inputs = jnp.tanh(inputs @ weight)
    return jnp.mean((inputs - 0.5) ** 2)


@jax.jit
def step(weights, inputs):
    return weights - 0.1 * jax.grad(loss)(weights, inputs)


def epoch(weights, inputs):
    for _ in range(EPOCH_STEPS):
        weights = step(weights, inputs)
    return hashlib.sha256(jax.device_get(weights).tobytes()).hexdigest()


def main():
    weights = jax.random.normal(jax.random.key(1), (4, WIDTH, WIDTH)) / 8
    inputs = jax.random.normal(jax.random.key(2), (16, WIDTH))
    digests = [epoch(weights, inputs)]
    example.expect("platform", jax.default_backend())
    example.pause("paused", hangs=False)
    enough = threading.Event()
    example.release_on_input(enough.set)
    while not enough.is_set():
        digests.append(epoch(weights, inputs))
    example.expect("epochs", len(digests))
    example.expect("results", len(set(digests)))


main()
