"""Calls that PyTorch is watching: for autograd, or for a compiler or a tracer.

A tracer sees only operators, so there a call becomes one. The operators take tensors and numbers in
lists. A layout, with an entry for each argument, says how to put the call together again.
`launch` writes its outputs in place. `call` returns new ones, and so can have a gradient.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils import _python_dispatch, _pytree

from ._autograd import (
    Call,
    CallByPosition,
    Named,
    as_before_the_launch,
    forbid_gradient,
    hand_over,
    input_gradients,
    new_outputs,
    output_names,
    refuse_gradient,
    save,
    tensors_of,
)
from ._errors import InputError
from ._identity import identity
from ._kernel import Kernel
from ._keys import find_kernel, key_to_save
from ._libraries import MayAssertError, stream_handle

_PROBLEM = "problem."
_LANE = "[]"
_IMAGINARY = ".imag"
_INDICES = (torch.int32, torch.int64)
_ASSERTING = {"bernoulli", "binary_cross_entropy", "multinomial", "one_hot"}
_CONSTANTS = {"None": None, "True": True, "False": False}


def call(kernel: Kernel, args: tuple[Any, ...], kwargs: Named) -> Any:
    named = kernel._name_arguments(args, kwargs)
    tensors = tensors_of(named)
    arrays = [tensors[name] for name in kernel._arrays if name in tensors]
    if not arrays:
        return kernel._run(named)
    needs_gradient = torch.is_grad_enabled() and any(each.requires_grad for each in arrays)
    if torch.compiler.is_dynamo_compiling():
        return _trace(kernel, named, needs_gradient)
    if forward_ad._current_level >= 0:
        _refuse_tangents(kernel, tensors)
    if needs_gradient:
        _refuse_writing_leaves(kernel, tensors)
    if _python_dispatch._is_in_torch_dispatch_mode or torch._C._is_tracing():
        return _trace(kernel, named, needs_gradient)
    if needs_gradient and kernel._backward:
        if not kernel._passed_outputs:
            kernel._is_transforming = torch._C._are_functorch_transforms_active
            kernel._apply = CallByPosition.apply_directly
        passed = as_before_the_launch(kernel, named)
        inputs = tensors_of(passed)
        results = Call.apply(kernel, passed, inputs, *inputs.values())
        if len(results) == 1 and not kernel._passed_outputs:
            return results[0]
        return hand_over(kernel, named, results)
    named |= kernel._allocate(named)
    kernel._launch(named)
    if needs_gradient:
        forbid_gradient(kernel.name, [named[name] for name in kernel.outputs], arrays)
    return kernel._returned(named)


def _refuse_tangents(kernel: Kernel, tensors: dict[str, Tensor]) -> None:
    for name, tensor in tensors.items():
        if forward_ad.unpack_dual(tensor).tangent is not None:
            raise InputError(
                f"{kernel.name}: '{name}' has a tangent, and forward mode is not known"
            )


def _refuse_writing_leaves(kernel: Kernel, tensors: dict[str, Tensor]) -> None:
    for name in kernel._passed_outputs:
        tensor = tensors.get(name)
        if tensor is None:
            continue
        whole = tensor if tensor._base is None else tensor._base
        if tensor.requires_grad and whole.is_leaf:
            raise InputError(
                f"{kernel.name}: '{name}' is a leaf that requires a gradient, and the kernel "
                "writes it. Call it under torch.no_grad()"
            )


class NoAssertions(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """See `without_gpu_assertions`. Any tensor of whole numbers may be an index."""

    def __torch_function__(
        self, function: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Named | None = None
    ) -> Any:
        name = getattr(function, "__name__", "")
        tensors = [each for each in _pytree.tree_leaves((args, kwargs)) if isinstance(each, Tensor)]
        has_indices = len(tensors) > 1 and any(each.dtype in _INDICES for each in tensors)
        if (has_indices or name in _ASSERTING) and any(each.is_cuda for each in tensors):
            raise MayAssertError(name)
        return function(*args, **(kwargs or {}))


# Operators


def _trace(kernel: Kernel, named: Named, needs_gradient: bool) -> Any:
    # It brings SymPy, which takes longer to import than a small kernel takes to tune.
    from torch.fx.experimental.symbolic_shapes import has_static_value

    # TorchScript's tracer drops an operator that returns nothing.
    in_place = bool(kernel._passed_outputs) and not (
        needs_gradient or kernel._backward or torch.jit.is_tracing()
    )
    if in_place:
        passed = named | kernel._allocate(named)
    else:
        # A saved program may be run with gradients, although it was traced without.
        may_need_gradient = needs_gradient or (kernel._backward and _is_saving())
        passed = as_before_the_launch(kernel, named) if may_need_gradient else named
    entries: list[tuple[str, Any]] = []
    for name, value in passed.items():
        if name == "problem":
            entries += [(_PROBLEM + key, each) for key, each in (value or {}).items()]
        elif name == "stream":
            entries += [] if value is None else [(name, stream_handle(value))]
        elif isinstance(value, (tuple, list)):
            entries += [(name + _LANE, lane) for lane in value]
        elif isinstance(value, complex):
            entries += [(name, value.real), (name + _IMAGINARY, value.imag)]
        else:
            entries.append((name, value))

    lists: dict[str, list[Any]] = {"in": [], "out": [], "int": [], "float": []}
    layout = ""
    for name, value in entries:
        if isinstance(value, np.generic):
            value = value.item()
        kind = _kind(kernel, name, value, in_place)
        if kind == "float" and not has_static_value(value):
            # As an operator's number, each new value would be compiled anew.
            kind, value = "item", torch.ones((), dtype=torch.float64, device="cpu") * value
        layout += f"{name}={kind};"  # Inductor would copy a line end into a comment
        if kind in lists or kind == "item":
            lists["in" if kind == "item" else kind].append(value)
    inputs, outputs, integers, reals = lists.values()
    key = _key_in_program(kernel.key)
    if in_place:
        torch.ops.varitune.launch(key, layout, inputs, outputs, integers, reals)
        return kernel._returned(passed)
    layout += _identity_of_backward(kernel.key)
    results = torch.ops.varitune.call(key, layout, inputs, integers, reals)
    return hand_over(kernel, named, results)


def _is_saving() -> bool:
    return bool(torch.compiler.is_exporting() or torch.jit.is_tracing())


def _constant_when_compiled(function: Callable[[str], str]) -> Callable[[str], str]:
    """As `torch.compiler.assume_constant_result`, which would import the whole compiler."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@_constant_when_compiled
def _key_in_program(key: str) -> str:
    return key_to_save(key) if _is_saving() else key


@_constant_when_compiled
def _identity_of_backward(key: str) -> str:
    """PyTorch's disk cache knows a backward pass only by the forward one, so that has to say."""
    backward = find_kernel(key)._backward
    return identity(backward, lambda each: each.key if isinstance(each, Kernel) else None)


def _kind(kernel: Kernel, name: str, value: Any, in_place: bool) -> str:
    if isinstance(value, Tensor) and name in kernel._arrays:
        return "out" if in_place and name in kernel.outputs else "in"
    # TorchScript turns sizes into tensors, and `backward` gets a changing real as one.
    if isinstance(value, Tensor) and value.dim() == 0:
        return "item"
    if value is None or isinstance(value, bool):
        return str(value)
    if isinstance(value, str):
        return "'" + value
    if isinstance(value, int) and name not in kernel._arrays and not -(2**63) <= value < 2**63:
        return f"#{value}"
    if isinstance(value, (int, torch.SymInt)):
        return "int"
    if isinstance(value, (float, torch.SymFloat)):
        return "float"
    wanted = "a tensor" if name in kernel._arrays else "a number"
    raise InputError(f"{kernel.name}: while PyTorch traces, '{name}' has to be {wanted}")


def _rebuild(layout: str, *lists: Sequence[Any], items: bool = True) -> Named:
    """Without `items`, the numbers that travel as tensors stay so. What follows the last entry of
    the layout is only for caches."""
    values = dict(zip(("in", "out", "int", "float"), map(iter, lists), strict=True))
    named: Named = {}
    for line in layout.split(";")[:-1]:
        name, _, kind = line.partition("=")
        if kind == "item":
            value = next(values["in"]).item() if items else next(values["in"])
        elif kind in values:
            value = next(values[kind])
        else:
            value = int(kind[1:]) if kind[0] == "#" else _CONSTANTS.get(kind, kind[1:])
        if name.startswith(_PROBLEM):
            named.setdefault("problem", {})[name.removeprefix(_PROBLEM)] = value
        elif name.endswith(_IMAGINARY):
            name = name.removesuffix(_IMAGINARY)
            named[name] = complex(named[name], value)
        elif name.endswith(_LANE):
            named.setdefault(name.removesuffix(_LANE), []).append(value)
        else:
            named[name] = value
    return named


def _launch(key: str, layout: str, *lists: list[Any]) -> None:
    find_kernel(key)._launch(_rebuild(layout, *lists))


def _launch_under_autograd(key: str, layout: str, *lists: list[Any]) -> None:
    """A program that was traced without gradients may later be run with them."""
    with torch._C._AutoDispatchBelowAutograd():
        torch.ops.varitune.launch(key, layout, *lists)
    inputs, outputs = lists[:2]
    if torch.is_grad_enabled() and any(each.requires_grad for each in (*inputs, *outputs)):
        forbid_gradient(find_kernel(key).name, outputs, inputs)


def _fake_launch(key: str, *others: Any) -> None:
    find_kernel(key)


def _call(key: str, layout: str, inputs: list[Tensor], *numbers: list[Any]) -> list[Tensor]:
    kernel, named = find_kernel(key), _rebuild(layout, inputs, [], *numbers)
    outputs = new_outputs(kernel, named)
    kernel._launch(named | outputs)
    return list(outputs.values())


def _fake_call(key: str, layout: str, inputs: list[Tensor], *numbers: list[Any]) -> list[Tensor]:
    named = _rebuild(layout, inputs, [], *numbers, items=False)
    return list(new_outputs(find_kernel(key), named).values())


def _set_up_call(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    key, layout, tensors, integers, reals = inputs
    kernel, named = find_kernel(key), _rebuild(layout, tensors, [], integers, reals, items=False)
    outputs = dict(zip(output_names(kernel, named), output, strict=True))
    save(ctx, kernel, named, tensors_of(named), outputs)
    ctx.for_numbers = [None if each else [] for each in (integers, reals)]


def _differentiate_call(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    return (
        None,
        None,
        input_gradients(ctx, ctx.call, gradients, ctx.needs_input_grad[2]),
        *ctx.for_numbers,
    )


_NUMBERS = "SymInt[] integers, float[] reals"
torch.library.define(
    "varitune::launch",
    f"(str kernel, str layout, Tensor[] inputs, Tensor(a!)[] outputs, {_NUMBERS}) -> ()",
)
torch.library.impl("varitune::launch", "default", _launch)
torch.library.impl("varitune::launch", "Autograd", _launch_under_autograd)
torch.library.register_fake("varitune::launch", _fake_launch)

torch.library.define(
    "varitune::call", f"(str kernel, str layout, Tensor[] inputs, {_NUMBERS}) -> Tensor[]"
)
torch.library.impl("varitune::call", "default", _call)
torch.library.register_fake("varitune::call", _fake_call)
torch.library.register_autograd("varitune::call", _differentiate_call, setup_context=_set_up_call)

torch.library.define(
    "varitune::no_gradient", "(str kernel, Tensor gradient, Tensor like) -> Tensor"
)
torch.library.impl("varitune::no_gradient", "default", refuse_gradient)
torch.library.register_fake("varitune::no_gradient", lambda _, __, like: torch.empty_like(like))
