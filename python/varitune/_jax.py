"""Calls with JAX's arrays, which become calls of a foreign function in its programs.

The function launches on JAX's stream and never searches, so a call is prepared before it goes into
a program. A layout, with a word for each argument, tells the function how to put the call together
again: see binding/xla_handler.cpp.
"""

import contextlib
import struct
import warnings
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from . import _core
from ._errors import InputError, TuningWarning
from ._kernel import Kernel
from ._keys import find_kernel
from ._libraries import Outline
from ._results import parse

Named = dict[str, Any]

_TARGET = "varitune_launch"
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(True), platform="CUDA")


def call(kernel: Kernel, named: Named) -> Any:
    if named.pop("stream", None) is not None:
        raise InputError(f"{kernel.name}: JAX chooses the stream, so the call takes none")
    for name in kernel.outputs:
        if named.get(name) is not None:
            raise InputError(
                f"{kernel.name}: '{name}' is written, and JAX's arrays are read-only. Have the "
                "kernel write another array, and name that in `returns`"
            )
    arrays = {name: each for name, each in named.items() if _is_operand(kernel, name, each)}
    constants = {name: each for name, each in named.items() if name not in arrays}
    if not any(map(_is_traced, arrays.values())):
        return kernel._returned(_launch(kernel, arrays, constants))
    axes = frozenset[Any]().union(*map(_varying_axes, arrays.values()))
    arrays = _varying_over(axes, arrays)

    @jax.custom_vjp
    def launch(arrays: Named) -> Named:
        return _varying_over(axes, _launch(kernel, arrays, constants))

    def forward(primals: Named) -> tuple[Named, tuple[Named, Named]]:
        arrays = {name: each.value for name, each in primals.items()}
        outputs = launch(arrays)
        wanted = dict.fromkeys(name for name, each in primals.items() if each.perturbed)
        return outputs, (arrays | outputs, wanted)

    def backward(saved: tuple[Named, Named], given: Named) -> tuple[Named]:
        values, wanted = saved
        gradients = {
            name: jax.numpy.zeros_like(values[name]) if isinstance(each, SymbolicZero) else each
            for name, each in given.items()
        }
        found = kernel._gradients(constants | values, gradients, list(wanted))
        return ({name: found[name] if name in wanted else None for name in arrays},)

    launch.defvjp(forward, backward, symbolic_zeros=True)
    return kernel._returned(launch(arrays))


def finish_programs() -> None:
    """A search holds its kernel while the reference runs, and the reference waits for the programs
    before it. So none of those may still need the kernel."""
    for array in jax.live_arrays():
        with contextlib.suppress(RuntimeError):  # the program's own caller gets its failure
            array.block_until_ready()


def _varying_axes(array: Any) -> frozenset[Any]:
    """The axes of a `shard_map` along which its shards differ."""
    kind = jax.typeof(array)
    return frozenset(kind.vma if hasattr(kind, "vma") else kind.manual_axis_type.varying)


def _varying_over(axes: frozenset[Any], arrays: Named) -> Named:
    """A foreign function's operands have to vary alike, and JAX takes its results not to vary."""
    return {
        name: jax.lax.pcast(each, lacking, to="varying")
        if (lacking := tuple(axes - _varying_axes(each)))
        else each
        for name, each in arrays.items()
    }


def _is_traced(value: Any) -> bool:
    return isinstance(value, jax.core.Tracer)


def _is_operand(kernel: Kernel, name: str, value: Any) -> bool:
    if name in kernel._arrays and value is not None:
        if not isinstance(value, jax.Array | np.ndarray):
            kind = type(value).__name__
            raise InputError(f"{kernel.name}: '{name}' is a {kind}, and has to be an array of JAX")
        return True
    if isinstance(value, jax.Array) and value.ndim > 0:
        raise InputError(f"{kernel.name}: '{name}' is an array, and has to be a number")
    return isinstance(value, jax.Array)


def _launch(kernel: Kernel, arrays: Named, constants: Named) -> Named:
    arrays = {name: jax.numpy.asarray(each) for name, each in arrays.items()}
    concrete = [each for each in arrays.values() if not _is_traced(each)]
    has_values = len(concrete) == len(arrays)
    device = next(iter(concrete[0].devices())) if concrete else _default_device()
    outlines = {name: Outline.of(arrays[name], device) for name in kernel._arrays if name in arrays}
    numbers = {name: _number(name, each) for name, each in arrays.items() if name not in outlines}
    outputs = kernel._allocate(constants | outlines | _known(numbers))
    words = [_word(kernel, name, arrays, outputs, constants) for name in kernel._core.arguments]

    kernel._core.offer_to_xla(find_kernel(kernel.key).key, kernel._tuner is not None)
    if unknown := [name for name, each in numbers.items() if each is None]:
        _warn_untuned(kernel, f"'{unknown[0]}' is traced, and may be a size")
    else:
        inputs = {name: arrays[name] for name in outlines} if has_values else outlines
        _prepare(kernel, constants | numbers | inputs | outputs, has_values)
    results = jax.ffi.ffi_call(
        _TARGET,
        [jax.ShapeDtypeStruct(each.shape, each.dtype) for each in _in_order(kernel, outputs)],
        vmap_method="sequential",
    )(
        *_in_order(kernel, arrays),
        kernel=kernel.key,
        layout=" ".join(words),
        problem=_core.problem_text(constants.get("problem")),
    )
    return dict(zip(filter(outputs.__contains__, kernel._core.arguments), results, strict=True))


def _prepare(kernel: Kernel, named: Named, has_values: bool) -> None:
    if kernel._core.is_prepared(named, has_values):
        return
    finish_programs()
    with jax.core.eval_context():  # so that the reference computes, and is not traced
        choice = kernel._core.choice(named, has_values, kernel._tuner)
    if not has_values and parse(choice)["match"] == "baseline":
        _warn_untuned(kernel, "it has no values, and no stored winner suits it")


def _warn_untuned(kernel: Kernel, cause: str) -> None:
    if kernel._tuner is not None and kernel.results is None:
        warnings.warn(
            f"{kernel.name}: a traced call is not tuned, since {cause}. A call outside `jax.jit` "
            "would tune it",
            TuningWarning,
            stacklevel=2,
        )


def _default_device() -> Any:
    chosen = jax.config.jax_default_device
    return jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen


def _in_order(kernel: Kernel, named: Named) -> list[Any]:
    return [named[name] for name in kernel._core.arguments if name in named]


def _number(name: str, scalar: Any) -> Any:
    """A traced real or seed is data, so a search may take any. Another number may be a size."""
    if not _is_traced(scalar):
        return scalar.item()
    if jax.numpy.issubdtype(scalar.dtype, jax.numpy.floating):
        return 0.5
    return 1 if _core.is_name_of_seed(name) else None


def _known(numbers: Named) -> Named:
    return {name: each for name, each in numbers.items() if each is not None}


def _word(kernel: Kernel, name: str, arrays: Named, outputs: Named, constants: Named) -> str:
    if name in kernel._arrays:
        return "out" if name in outputs else "in" if name in arrays else "none"
    if name in arrays:
        return "read"
    value = constants[name]
    if isinstance(value, complex | np.complexfloating):
        value = value.real, value.imag
    lanes = value if isinstance(value, tuple | list) and value else [value]
    return ",".join(_constant(kernel, name, lane) for lane in lanes)


def _constant(kernel: Kernel, name: str, value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return f"{'b' if isinstance(value, bool) else 'i' if value < 0 else 'u'}{value % 2**64}"
    if isinstance(value, int | float):
        return f"f{struct.unpack('Q', struct.pack('d', value))[0]}"
    raise InputError(f"{kernel.name}: '{name}' is a {type(value).__name__}, and has to be a number")
