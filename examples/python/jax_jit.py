"""A tuned norm and its gradient under `jax.jit`, on JAX's default device."""

import functools
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import varitune

ON_GPU = jax.default_backend() == "gpu"
ROWS, WIDTH = (4096, 1024) if ON_GPU else (6, 16)

kernel = functools.partial(
    varitune.autotune,
    source=Path(__file__).with_name("transformer.cu"),
    parameters={"BLOCK": [32, 64, 128, 256] if ON_GPU else [32]},
    shapes={"x": ["rows", "width"]},
    block=["BLOCK"],
    grid=["rows"],
)


def gradients_of_norm(arguments: dict[str, Any], gradients: dict[str, Any]) -> dict[str, Any]:
    d_x, d_weights = norm_backward(arguments["x"], arguments["weight"], gradients["out"], WIDTH)
    return {"x": d_x, "weight": d_weights.sum(0)}


norm = kernel(entry="rms_norm", returns={"out": "x"}, backward=gradients_of_norm)
norm_backward = kernel(entry="rms_norm_backward", returns={"d_x": "x", "d_weights": "x"})


def tuned_loss(x: jax.Array, weight: jax.Array) -> jax.Array:
    return jnp.sin(norm(x, weight, WIDTH)).sum()


def plain_loss(x: jax.Array, weight: jax.Array) -> jax.Array:
    return jnp.sin(x * jax.lax.rsqrt((x * x).mean(1, keepdims=True) + 1e-5) * weight).sum()


x, weight = jax.random.normal(jax.random.key(0), (ROWS, WIDTH)), jnp.linspace(1, 2, WIDTH)
tuned = jax.jit(jax.grad(tuned_loss, (0, 1)))(x, weight)  # both kernels tune while it is traced
for ours, theirs in zip(tuned, jax.jit(jax.grad(plain_loss, (0, 1)))(x, weight), strict=True):
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
print(norm.results)
