"""A call's place in PyTorch's autograd: what it saves, and how `backward` is asked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils import _python_dispatch

from ._kernel import Kernel, no_backward

Named = dict[str, Any]


def tensors_of(named: Named) -> dict[str, Tensor]:
    return {name: value for name, value in named.items() if isinstance(value, Tensor)}


class _NoGradient(torch.autograd.Function):  # type: ignore[misc]
    """Becomes the history of an output, so that a backward pass which reaches it raises."""

    @staticmethod
    def forward(ctx: Any, output: Tensor, kernel: str, *inputs: Tensor) -> Tensor:
        ctx.kernel = kernel
        ctx.mark_dirty(output)
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return refuse_gradient(ctx.kernel, gradient, gradient)


def forbid_gradient(kernel: str, outputs: Sequence[Any], tensors: Sequence[Tensor]) -> None:
    for output in outputs:
        if isinstance(output, Tensor) and (output.is_floating_point() or output.is_complex()):
            _NoGradient.apply(output, kernel, *(each for each in tensors if each is not output))


def refuse_gradient(kernel: str, gradient: Tensor, like: Tensor) -> Tensor:
    raise no_backward(kernel)


class _Saved(NamedTuple):
    """What a backward pass needs of a call, beside its tensors."""

    kernel: Kernel
    inputs: Sequence[str]
    outputs: Sequence[str]
    tensors: Sequence[str]  # the names of those
    others: Named


class Call(torch.autograd.Function):  # type: ignore[misc]
    """The operator `call` without the dispatcher, which would take most of a small call's time."""

    @staticmethod
    def forward(
        ctx: Any, kernel: Kernel, named: Named, inputs: dict[str, Tensor], *_: Tensor
    ) -> tuple[Tensor, ...]:
        outputs = new_outputs(kernel, named)
        kernel._launch(named | outputs)
        save(ctx, kernel, named, inputs, outputs)
        return tuple(outputs.values())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Any, ...]:
        return (
            None,
            None,
            None,
            *input_gradients(ctx, ctx.call, gradients, ctx.needs_input_grad[3:]),
        )


class CallByPosition(torch.autograd.Function):  # type: ignore[misc]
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
        return None, *input_gradients(ctx, call, gradients, ctx.needs_input_grad[1:])


CallByPosition.apply_directly = super(torch.autograd.Function, CallByPosition).apply


def output_names(kernel: Kernel, named: Named) -> list[str]:
    return [name for name in kernel.outputs if name not in named or named[name] is not None]


def new_outputs(kernel: Kernel, named: Named) -> dict[str, Tensor]:
    """Those that the call returns, and a copy of each that was passed."""
    made = kernel._allocate(named)
    if len(made) == 1 and not kernel._passed_outputs:
        return made
    return {
        name: made[name] if name in made else _copy_with_strides(named[name])
        for name in output_names(kernel, named)
    }


def as_before_the_launch(kernel: Kernel, named: Named) -> Named:
    """With a copy of each input that the call overwrites, which `backward` may need."""
    written = [named[name] for name in kernel._passed_outputs]
    return named | {
        name: _copy_with_strides(tensor)
        for name, tensor in tensors_of(named).items()
        if _is_read(kernel, name) and any(tensor is each for each in written)
    }


def _is_read(kernel: Kernel, name: str) -> bool:
    return name in kernel._inouts or name not in kernel.outputs


def _copy_with_strides(tensor: Tensor) -> Tensor:
    return tensor.new_empty_strided(tensor.shape, tensor.stride()).copy_(tensor)


def hand_over(kernel: Kernel, named: Named, results: Sequence[Tensor]) -> Any:
    outputs = dict(zip(output_names(kernel, named), results, strict=True))
    for name, output in outputs.items():
        if name in named:
            named[name].copy_(output)
    return kernel._returned(outputs)


def save(
    ctx: Any, kernel: Kernel, named: Named, inputs: dict[str, Tensor], outputs: dict[str, Tensor]
) -> None:
    kept = {name: each for name, each in inputs.items() if _is_read(kernel, name)}
    saved = inputs | outputs | kept
    others = {name: value for name, value in named.items() if name not in saved}
    ctx.call = _Saved(kernel, [*inputs], [*outputs], [*saved], others)
    ctx.save_for_backward(*saved.values())


def _saved_arguments(ctx: Any, call: _Saved) -> Named:
    """The caller may since have changed a returned array, which matters only if it is read."""
    if not hasattr(ctx, "change"):
        try:
            return call.others | dict(zip(call.tensors, ctx.saved_tensors, strict=True))
        except RuntimeError as error:
            ctx.change = error
        for name, saved in zip(call.tensors, ctx._raw_saved_tensors, strict=True):
            if name in call.kernel._returns:  # with hooks, its version is no longer tested
                saved.register_hooks(Tensor.detach, lambda tensor: tensor)
    arguments = call.others | dict(zip(call.tensors, ctx.saved_tensors, strict=True))
    return _WithErrors(arguments | dict.fromkeys(call.kernel._returns, ctx.change))


class _WithErrors(dict[str, Any]):
    """Raises an error that stands in the place of a value, however that is asked for."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(value := super().__getitem__(name), RuntimeError):
            raise value
        return value

    def __iter__(self) -> Iterator[str]:  # so that `**` and `dict` go through `__getitem__`
        return super().__iter__()

    def get(self, name: str, default: Any = None) -> Any:  # type: ignore[override]
        return self[name] if name in self else default  # noqa: SIM401


def input_gradients(
    ctx: Any, call: _Saved, given: Sequence[Tensor], needed: Sequence[bool]
) -> list[Tensor | None]:
    """One for each of the call's inputs."""
    kernel, inputs, outputs = call.kernel, call.inputs, call.outputs
    arguments = _saved_arguments(ctx, call)
    if not _python_dispatch._is_in_torch_dispatch_mode:
        numbers = tensors_of(arguments).keys() - kernel._arrays
        arguments |= {name: arguments[name].item() for name in numbers}
    wanted = [name for name, is_needed in zip(inputs, needed, strict=True) if is_needed]
    found: Mapping[str, Any]
    if kernel._backward is None:
        # A compiler traces this with the forward pass, so only running it may raise.
        refuse = torch.ops.varitune.no_gradient
        found = {name: refuse(kernel.name, given[0], arguments[name]) for name in wanted}
    else:
        # A sum's gradient is one number expanded, and a kernel expects memory behind each element.
        gradients = {
            name: each.resolve_conj().resolve_neg().contiguous()
            for name, each in zip(outputs, given, strict=True)
        }
        found = kernel._gradients(arguments, gradients, wanted)
        if left := [name for name in wanted if name not in found]:
            found = {**found, **_gradients_of_unwritten(kernel, arguments, gradients, left)}
    return [found.get(name) if name in wanted else None for name in inputs]


def _gradients_of_unwritten(
    kernel: Kernel, arguments: Named, gradients: Named, outputs: list[str]
) -> dict[str, Tensor]:
    """What a call leaves of an output keeps its history. A launch on NaNs shows which part."""
    with torch.no_grad():
        again = {name: arguments[name] for name in arguments if name not in kernel._returns}
        for name in tensors_of(again).keys() & kernel._passed_outputs:
            again[name] = _copy_with_strides(again[name])
        for name in outputs:
            again[name].fill_(torch.nan)
        kernel(**again)
    return {
        name: torch.where(again[name].isnan() & ~arguments[name].isnan(), gradients[name], 0)
        for name in outputs
    }
