"""Calls that PyTorch is watching: for autograd, or for a compiler or a tracer.

A tracer sees only operators, so there a call becomes one. The operators take tensors and numbers in
lists. A layout, with an entry for each argument, says how to put the call together again.
`launch` writes its outputs in place. `call` returns new ones, and so can have a gradient.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils import _python_dispatch, _pytree

from ._errors import InputError
from ._kernel import Kernel, find_kernel, no_backward
from ._libraries import MayAssertError, stream_handle

Named = dict[str, Any]

_PROBLEM = "problem."
_LANE = "[]"
_INDICES = (torch.int32, torch.int64)
_ASSERTING = {"bernoulli", "binary_cross_entropy", "multinomial", "one_hot"}
_CONSTANTS = {"None": None, "True": True, "False": False}


def call(kernel: Kernel, args: tuple[Any, ...], kwargs: Named) -> Any:
    named = kernel._name_arguments(args, kwargs)
    tensors = _tensors(named)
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
            kernel._apply = _CallByPosition.apply_directly
        results = _Call.apply(kernel, named, tensors, *tensors.values())
        if len(results) == 1 and not kernel._passed_outputs:
            return results[0]
        return _hand_over(kernel, named, results)
    named |= kernel._allocate(named)
    kernel._launch(named)
    if needs_gradient:
        _forbid_gradient(kernel.name, [named[name] for name in kernel.outputs], arrays)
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


def _tensors(named: Named) -> dict[str, Tensor]:
    return {name: value for name, value in named.items() if isinstance(value, Tensor)}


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


# Gradients


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """Becomes the history of an output, so that a backward pass which reaches it raises."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, kernel: str, *inputs: Tensor) -> Tensor:
        ctx.kernel = kernel
        ctx.mark_dirty(output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return _no_gradient(ctx.kernel, gradient, gradient)


def _forbid_gradient(kernel: str, outputs: Sequence[Any], tensors: Sequence[Tensor]) -> None:
    for output in outputs:
        if isinstance(output, Tensor) and (output.is_floating_point() or output.is_complex()):
            _NoGradient.apply(output, kernel, *(each for each in tensors if each is not output))


def _no_gradient(kernel: str, gradient: Tensor, like: Tensor) -> Tensor:
    raise no_backward(kernel)


class _Saved(NamedTuple):
    """What a backward pass needs of a call, beside its tensors."""

    kernel: Kernel
    inputs: Sequence[str]
    outputs: Sequence[str]
    tensors: Sequence[str]  # the names of those
    others: Named


class _Call(torch.autograd.Function):  # type: ignore[misc]
    """The operator `call` without the dispatcher, which would take most of a small call's time."""

    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, named: Named, inputs: dict[str, Tensor], *_: Tensor
    ) -> tuple[Tensor, ...]:
        outputs = _new_outputs(kernel, named)
        kernel._launch(named | outputs)
        _save(ctx, kernel, named, inputs, outputs)
        return tuple(outputs.values())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        return (
            None,
            None,
            None,
            *_gradients(ctx.call, ctx.saved_tensors, gradients, ctx.needs_input_grad[3:]),
        )


class _CallByPosition(torch.autograd.Function):  # type: ignore[misc]
    """The same for a call by position, where every output is returned."""

    apply_directly: Any  # without the tests that `apply` makes in Python

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, *args: Any) -> Any:
        made = kernel._core.launch_returning(args, kernel._likes, kernel._tuner)
        if not made:
            kernel._allocate(kernel._name_arguments(args, {}))  # which says what is amiss
        ctx.call = kernel, kernel._numbers_among(args)
        ctx.to_save = kernel._arrays_among(args) + made  # all that `save_for_backward` does
        return made if len(made) > 1 else made[0]

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        kernel, numbers = ctx.call
        arrays = [name for name in kernel.arguments if name in kernel._arrays]
        others = [name for name in kernel.arguments if name not in kernel._arrays]
        call = _Saved(
            kernel,
            kernel.arguments,
            kernel.outputs,
            [*arrays, *kernel.outputs],
            dict(zip(others, numbers, strict=True)),
        )
        return None, *_gradients(call, ctx.saved_tensors, gradients, ctx.needs_input_grad[1:])


_CallByPosition.apply_directly = super(torch.autograd.Function, _CallByPosition).apply


def _output_names(kernel: Kernel, named: Named) -> list[str]:
    return [name for name in kernel.outputs if name not in named or named[name] is not None]


def _new_outputs(kernel: Kernel, named: Named) -> dict[str, Tensor]:
    """Those that the call returns, and a copy of each that was passed."""
    made = kernel._allocate(named)
    if len(made) == 1 and not kernel._passed_outputs:
        return made
    return {
        name: made[name] if name in made else _copy_with_strides(named[name])
        for name in _output_names(kernel, named)
    }


def _copy_with_strides(tensor: Tensor) -> Tensor:
    return tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(tensor)


def _hand_over(kernel: Kernel, named: Named, results: Sequence[Tensor]) -> Any:
    outputs = dict(zip(_output_names(kernel, named), results, strict=True))
    for name, output in outputs.items():
        if name in named:
            named[name].copy_(output)
    return kernel._returned(outputs)


def _save(
    ctx: Any, kernel: Kernel, named: Named, inputs: dict[str, Tensor], outputs: dict[str, Tensor]
) -> None:
    saved = inputs | outputs
    others = {name: value for name, value in named.items() if name not in saved}
    ctx.call = _Saved(kernel, [*inputs], [*outputs], [*saved], others)
    ctx.save_for_backward(*saved.values())


def _gradients(
    call: _Saved, tensors: Sequence[Tensor], given: Sequence[Tensor], needed: Sequence[bool]
) -> list[Tensor | None]:
    """One for each of the call's inputs."""
    kernel, inputs, outputs, saved, others = call
    arguments = others | dict(zip(saved, tensors, strict=True))
    wanted = [name for name, is_needed in zip(inputs, needed, strict=True) if is_needed]
    found: Mapping[str, Any]
    if kernel._backward is None:
        # A compiler traces this with the forward pass, so only running it may raise.
        refuse = torch.ops.varitune.no_gradient
        found = {name: refuse(kernel.name, given[0], arguments[name]) for name in wanted}
    else:
        # A sum's gradient is one number expanded, and a kernel expects memory behind each element.
        gradients = {name: each.contiguous() for name, each in zip(outputs, given, strict=True)}
        found = kernel._gradients(arguments, gradients, wanted)
    return [found.get(name) if name in wanted else None for name in inputs]


# Operators


def _trace(kernel: Kernel, named: Named, needs_gradient: bool) -> Any:
    # It brings SymPy, which takes longer to import than a small kernel takes to tune.
    from torch.fx.experimental.symbolic_shapes import has_static_value

    # TorchScript's tracer drops an operator that returns nothing.
    in_place = not (needs_gradient or kernel._backward or kernel._returns or torch.jit.is_tracing())
    entries: list[tuple[str, Any]] = []
    for name, value in named.items():
        if name == "problem":
            entries += [(_PROBLEM + key, each) for key, each in (value or {}).items()]
        elif name == "stream":
            entries += [] if value is None else [(name, stream_handle(value))]
        elif isinstance(value, (tuple, list)):
            entries += [(name + _LANE, lane) for lane in value]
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
    if in_place:
        return torch.ops.varitune.launch(kernel.key, layout, inputs, outputs, integers, reals)
    results = torch.ops.varitune.call(kernel.key, layout, inputs, integers, reals)
    return _hand_over(kernel, named, results)


def _kind(kernel: Kernel, name: str, value: Any, in_place: bool) -> str:
    if isinstance(value, Tensor) and name in kernel._arrays:
        return "out" if in_place and name in kernel.outputs else "in"
    if isinstance(value, Tensor) and torch.jit.is_tracing():  # it turns sizes into tensors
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
    """Without `items`, the numbers that travel as tensors stay so."""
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
        _forbid_gradient(find_kernel(key).name, outputs, inputs)


def _fake_launch(key: str, *others: Any) -> None:
    find_kernel(key)


def _call(key: str, layout: str, inputs: list[Tensor], *numbers: list[Any]) -> list[Tensor]:
    kernel, named = find_kernel(key), _rebuild(layout, inputs, [], *numbers)
    outputs = _new_outputs(kernel, named)
    kernel._launch(named | outputs)
    return list(outputs.values())


def _fake_call(key: str, layout: str, inputs: list[Tensor], *numbers: list[Any]) -> list[Tensor]:
    named = _rebuild(layout, inputs, [], *numbers, items=False)
    return list(_new_outputs(find_kernel(key), named).values())


def _set_up_call(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    key, layout, tensors, integers, reals = inputs
    kernel, named = find_kernel(key), _rebuild(layout, tensors, [], integers, reals, items=False)
    outputs = dict(zip(_output_names(kernel, named), output, strict=True))
    _save(ctx, kernel, named, _tensors(named), outputs)
    ctx.for_numbers = [None if each else [] for each in (integers, reals)]


def _differentiate_call(ctx: Any, gradients: list[Tensor]) -> tuple[Any, ...]:
    return (
        None,
        None,
        _gradients(ctx.call, ctx.saved_tensors, gradients, ctx.needs_input_grad[2]),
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
torch.library.impl("varitune::no_gradient", "default", _no_gradient)
torch.library.register_fake("varitune::no_gradient", lambda _, __, like: torch.empty_like(like))
