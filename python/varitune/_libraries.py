"""What differs among array libraries: streams, allocators, and copies to and from the host.

None is imported here. Where one of its arrays is met, the caller has imported it.
"""

import contextlib
import operator
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Bytes = NDArray[np.uint8]

_MASKED = "has a mask, which the kernel would not see"


class MayAssertError(Exception):
    """See `without_gpu_assertions`."""


class Library:
    """The defaults for a library of which only DLPack is known."""

    is_immutable = False
    hides_streams = True  # the binding then waits for each launch, having no other way to order it
    has_graph_memory = False  # whether what it allocates during a capture stays with the graph
    can_allocate = False  # whether the binding may launch on what `empty_like` gives, unasked
    # These are called on every launch, so they are builtins where they can be, or None.
    is_negated: Callable[[Any], bool] | None = None
    is_conjugated: Callable[[Any], bool] | None = None
    note_written: Callable[[tuple[Any]], None] | None = None
    is_deterministic: Callable[[], bool] | None = None
    is_tracing: Callable[[], bool] | None = None
    has_gradients_on: Callable[[], bool] | None = None
    gradient_flag: str | None = None  # the attribute that says whether an array requires one

    def only_warns(self) -> bool:
        """Whether a call that cannot be deterministic runs all the same."""
        return False

    def specimen(self, array: Any) -> Any:
        """An array of its library, device and dtype that keeps none of its memory alive."""
        try:
            return self.empty([0], None, array)
        except InputError:
            return None

    def refusal(self, kind: type) -> str:
        """Why no array of this class can be passed, if that is so."""
        return ""

    def export(self, array: Any) -> Any:
        """A DLPack capsule, or a tuple of address, dtype, shape, strides in bytes and device.

        In the place of strides it may say whether the array is contiguous. They are then read from
        the array where it is not. The tuple may go on with whether it is read-only, and the
        stream that it is made ready on.
        """
        try:
            return array.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:  # from before DLPack 1.0
            return array.__dlpack__()

    def current_stream(self, device: int) -> int:
        return 0

    def scratch(self, size: int, device: int, stream: int | None) -> Any:
        """Device memory for one launch. With None, the kernel keeps some of its own."""
        return None

    def copy(self, array: Any) -> Any:
        return np.array(self.to_host(array))

    def empty(self, shape: Sequence[int], dtype: str | None, like: Any) -> Any:
        """A contiguous array on the device of `like`, and with its dtype unless one is given."""
        raise InputError(f"no array can be made that is like a {type(like).__name__}")

    def empty_like(self, array: Any) -> Any:
        return self.empty(array.shape, None, array)

    def as_strided(self, array: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        """A view from its first element on, with strides in elements."""
        raise InputError(f"a {type(array).__name__} has to be contiguous")

    def strides(self, array: Any) -> Sequence[int]:
        return [stride // array.itemsize for stride in array.strides]

    def span(self, array: Any) -> Any:
        """The flat run of memory from its first element to its last."""
        steps = zip(array.shape, self.strides(array), strict=True)
        length = 0 if 0 in array.shape else 1 + sum((extent - 1) * step for extent, step in steps)
        return self.as_strided(array, [length], [1])

    def on_cpu(self, array: Any) -> Any:
        """Its values on the CPU, in an array that is as much like it as can be."""
        return self.to_host(array)

    def as_complex(self, pairs: Any) -> Any:
        return pairs.view(np.result_type(pairs.dtype, np.complex64))[..., 0]

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def to_bytes(self, array: Any, dtype: str | None = None) -> Bytes:
        """Its content in C's order, converted where one of a space file's types is given."""
        values = self.to_host(array)
        if dtype == "bfloat16":
            values = _round_to_bfloat16(values)
        elif dtype and dtype.startswith("float8"):
            values = values.astype(_numpy_float8(dtype), copy=False)
        elif dtype and values.dtype.kind == "c":
            values = values.astype(np.result_type(dtype, np.complex64), copy=False)
        elif dtype:
            values = values.astype(dtype, copy=False)
        return np.ascontiguousarray(values).reshape(-1).view(np.uint8)

    def as_bytes(self, array: Any, dtype: str) -> Any:
        """The same, in an array that may be on its device."""
        return self.to_bytes(array, dtype)

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        """A new array on the device of `like`. NumPy has no bfloat16, and gets float32 for it."""
        if dtype == "bfloat16":
            wide = np.frombuffer(content, np.uint16).astype(np.uint32) << 16
            return wide.view(np.float32).reshape(shape)
        element = _numpy_float8(dtype) if dtype.startswith("float8") else dtype
        return np.frombuffer(content, element).reshape(shape).copy()


class NumPy(Library):
    hides_streams = False

    def refusal(self, kind: type) -> str:
        return _MASKED if hasattr(kind, "mask") else ""

    def export(self, array: Any) -> Any:
        """Before NumPy 2, DLPack cannot carry an array that is read-only."""
        address, read_only = array.__array_interface__["data"]
        return address, array.dtype, array.shape, array.strides, -1, read_only, None

    def empty(self, shape: Sequence[int], dtype: str | None, like: Any) -> Any:
        return np.empty(shape, dtype or like.dtype)

    def as_strided(self, array: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        return np.lib.stride_tricks.as_strided(array, shape, [s * array.itemsize for s in strides])


@dataclass(frozen=True)
class Outline:
    """What is known of an array of JAX's before its program runs."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    device: Any

    @staticmethod
    def of(array: Any, device: Any) -> "Outline":
        return Outline(tuple(array.shape), np.dtype(array.dtype), device)


class Jax(Library):
    is_immutable = True

    def __init__(self) -> None:
        self.jax = sys.modules["jax"]

    def export(self, array: Any) -> Any:
        if isinstance(array, self.jax.core.Tracer):
            raise InputError("JAX traces only calls of a kernel with `returns` for its outputs")
        return super().export(array)

    def copy(self, array: Any) -> Any:
        return array

    def empty(self, shape: Sequence[int], dtype: str | None, like: Any) -> Any:
        element = getattr(self.jax.numpy, _usual_name(dtype)) if dtype else like.dtype
        if self.jax.dtypes.canonicalize_dtype(element) != np.dtype(element):
            raise InputError(f"JAX makes arrays of {dtype} only with `jax_enable_x64`")
        return Outline(tuple(map(int, shape)), np.dtype(element), like.device)

    def as_complex(self, pairs: Any) -> Any:
        return self.jax.lax.complex(pairs[..., 0], pairs[..., 1])

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        values = np.frombuffer(content, getattr(self.jax.numpy, _usual_name(dtype)).dtype)
        return self.jax.device_put(values.reshape(shape).copy(), like.device)


class JaxOutline(Jax):
    """A call with outlines can be prepared, and never launched."""

    is_immutable = False

    def export(self, array: Outline) -> Any:
        aligned_address = 256
        device = -1 if array.device.platform == "cpu" else array.device.local_hardware_id
        return aligned_address, array.dtype, array.shape, None, device


class Torch(Library):
    hides_streams = False
    has_graph_memory = True
    can_allocate = True

    def __init__(self) -> None:
        self.torch = torch = sys.modules["torch"]
        self.is_negated = torch._C.TensorBase.is_neg
        self.is_conjugated = torch._C.TensorBase.is_conj
        self.note_written = torch._C._increment_version
        self.is_deterministic = torch._C._get_deterministic_algorithms
        self.has_gradients_on = torch.is_grad_enabled
        self.gradient_flag = "requires_grad"
        modes, forward_ad = torch.utils._python_dispatch, torch.autograd.forward_ad
        is_scripting = torch._C._is_tracing
        self.is_tracing = lambda: (
            modes._is_in_torch_dispatch_mode or forward_ad._current_level >= 0 or is_scripting()
        )

    def only_warns(self) -> bool:
        return bool(self.torch.is_deterministic_algorithms_warn_only_enabled())

    def refusal(self, kind: Any) -> str:
        if kind.__torch_dispatch__ is self.torch.Tensor.__torch_dispatch__:
            return ""
        return f"is a {kind.__name__}, whose values are not plain memory. Pass the tensor within it"

    def export(self, array: Any) -> Any:
        return self.torch.utils.dlpack.to_dlpack(array)

    def current_stream(self, device: int) -> int:
        return int(self.torch.cuda.current_stream(device).cuda_stream)

    def scratch(self, size: int, device: int, stream: int | None) -> Any:
        with contextlib.nullcontext() if stream is None else self.on_stream(stream, device):
            return self.torch.empty(size, dtype=self.torch.uint8, device=f"cuda:{device}")

    def on_stream(self, stream: int, device: int | None = None) -> Any:
        cuda = self.torch.cuda
        return cuda.stream(
            cuda.ExternalStream(stream, device) if stream else cuda.default_stream(device)
        )

    def copy(self, array: Any) -> Any:
        return array.detach().clone()

    def empty(self, shape: Sequence[int], dtype: str | None, like: Any) -> Any:
        if dtype is None:
            return like.new_empty(shape)
        return like.new_empty(shape, dtype=getattr(self.torch, _usual_name(dtype)))

    def empty_like(self, array: Any) -> Any:
        # The first takes half the time, but would keep the order of a transposed tensor.
        is_plain = array.is_contiguous()
        return self.torch.empty_like(array) if is_plain else array.new_empty(array.shape)

    def as_strided(self, array: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        return array.detach().as_strided(shape, strides)

    def strides(self, array: Any) -> Sequence[int]:
        return tuple(array.stride())

    def on_cpu(self, array: Any) -> Any:
        return array.detach().cpu()

    def as_complex(self, pairs: Any) -> Any:
        return self.torch.view_as_complex(pairs)

    def read_only(self, array: Any) -> Any:
        """Its memory as a tensor that raises where it would be written."""
        # The mark is on the storage, so views and `.data` have it too, and no writable pointer is
        # handed out. DLPack gives the memory a second storage, which spares the caller's.
        dlpack = self.torch.utils.dlpack
        alias = dlpack.from_dlpack(dlpack.to_dlpack(array.detach()))
        self.torch._C._set_throw_on_mutable_data_ptr(alias)
        return alias

    def to_bytes(self, array: Any, dtype: str | None = None) -> Bytes:
        content: Bytes = self.as_bytes(array, dtype).cpu().numpy()
        return content

    def as_bytes(self, array: Any, dtype: str | None) -> Any:
        values = array.detach().resolve_conj().resolve_neg()
        if values.is_complex():
            values = self.torch.view_as_real(values)
        if dtype:
            values = values.to(getattr(self.torch, _usual_name(dtype)))
        if values.numel() == 0:
            return self.torch.empty(0, dtype=self.torch.uint8, device="cpu")
        return values.contiguous().as_strided((values.numel(),), (1,)).view(self.torch.uint8)

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        element = getattr(self.torch, _usual_name(dtype))
        if 0 in shape:
            return self.torch.empty(shape, dtype=element, device=like.device)
        raw = self.torch.from_numpy(np.frombuffer(content, np.uint8).copy())
        return raw.view(element).reshape(shape).to(like.device)


class CuPy(Library):
    hides_streams = False
    can_allocate = True

    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    # Its DLPack export would take a third of a launch's time.
    export = operator.attrgetter("data.ptr", "dtype", "shape", "_c_contiguous", "data.device_id")  # type: ignore[assignment]

    def current_stream(self, device: int) -> int:
        return int(self.cupy.cuda.get_current_stream(device).ptr)

    def scratch(self, size: int, device: int, stream: int | None) -> Any:
        cuda = self.cupy.cuda
        with (
            cuda.Device(device),
            contextlib.nullcontext() if stream is None else self.on_stream(stream),
        ):
            return self.cupy.empty(size, np.uint8)

    def on_stream(self, stream: int) -> Any:
        cuda = self.cupy.cuda
        if hasattr(cuda.Stream, "from_external"):
            return cuda.Stream.from_external(_ForeignStream(stream))
        return cuda.ExternalStream(stream)

    def copy(self, array: Any) -> Any:
        return array.copy()

    def empty(self, shape: Sequence[int], dtype: str | None, like: Any) -> Any:
        with like.device:
            return self.cupy.empty(shape, dtype or like.dtype)

    def as_strided(self, array: Any, shape: Sequence[int], strides: Sequence[int]) -> Any:
        in_bytes = tuple(stride * array.itemsize for stride in strides)
        return self.cupy.ndarray(tuple(shape), array.dtype, array.data, in_bytes)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def as_bytes(self, array: Any, dtype: str) -> Any:
        if array.dtype.kind == "c" or dtype.startswith(("bfloat", "float8")):
            return self.to_bytes(array, dtype)
        return self.cupy.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        with like.device:
            return self.cupy.asarray(super().from_bytes(content, dtype, shape, like))


class CudaArrayInterface(Library):
    """Numba's arrays, and others that have no DLPack."""

    hides_streams = False

    def export(self, array: Any) -> Any:
        fields = array.__cuda_array_interface__
        if fields.get("mask") is not None:
            raise InputError(f"it {_MASKED}")
        address, read_only = fields["data"]
        strides = None if fields.get("strides") is None else tuple(fields["strides"])
        layout = np.dtype(fields["typestr"]), tuple(fields["shape"]), strides
        return address or 0, *layout, None, bool(read_only), fields.get("stream")

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.copy_to_host() if hasattr(array, "copy_to_host") else array.get())


class _ForeignStream:
    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


def library_of(array: Any) -> Library | None:
    """None where it is no array."""
    if type(array) not in _by_type:
        _by_type[type(array)] = _describe(array)
    return _by_type[type(array)]


_by_type: dict[type, Library | None] = {}


def _describe(array: Any) -> Library | None:
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return Torch()
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return CuPy()
    if isinstance(array, np.ndarray):
        return NumPy()
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        return Jax()
    if isinstance(array, Outline):
        return JaxOutline()
    if hasattr(array, "__dlpack__"):
        return Library()
    return CudaArrayInterface() if hasattr(array, "__cuda_array_interface__") else None


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise InputError(f"`stream` is a {type(stream).__name__}, and has to be a CUDA stream")
    return handle


@contextlib.contextmanager
def on_stream(stream: int) -> Iterator[None]:
    """Makes a stream the current one of each GPU library that is in use."""
    with contextlib.ExitStack() as stack:
        if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
            stack.enter_context(Torch().on_stream(stream))
        if "cupy" in sys.modules:
            stack.enter_context(CuPy().on_stream(stream))
        yield


@contextlib.contextmanager
def default_modes() -> Iterator[None]:
    """For a reference, which autocast must not lower, and which may ask autograd for its answer."""
    with contextlib.ExitStack() as stack:
        if (torch := sys.modules.get("torch")) is not None:
            if torch._C._current_graph_task_id() >= 0:  # a backward pass has turned it off
                stack.enter_context(torch.enable_grad())
            for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
                stack.enter_context(torch.autocast(kind, enabled=False))
        yield


def release_idle_memory() -> None:
    """Neither a worker nor a live check can have what lies idle in PyTorch's allocator."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


def without_gpu_assertions() -> contextlib.AbstractContextManager[Any]:
    """Raises MayAssertError in the place of PyTorch's calls that check their values on a GPU.

    Such a check, as of an index, ends the CUDA context of the whole process where it fails.
    """
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return contextlib.nullcontext()
    from ._torch import NoAssertions

    return NoAssertions()


def dtype_name(dtype: Any) -> str:
    """As a space file has it, from any library's dtype or its name."""
    name = np.dtype(dtype).name if isinstance(dtype, type) else str(dtype)
    return name.removeprefix("torch.").replace("e4m3fn", "e4m3")


def _usual_name(dtype: str) -> str:
    return "float8_e4m3fn" if dtype == "float8_e4m3" else dtype


def _numpy_float8(dtype: str) -> Any:
    try:
        import ml_dtypes
    except ImportError:
        raise InputError(f"NumPy needs the package ml_dtypes for {dtype}") from None
    return getattr(ml_dtypes, _usual_name(dtype))


def _round_to_bfloat16(values: NDArray[Any]) -> NDArray[np.uint16]:
    single = np.asarray(values, np.float32)
    bits = single.view(np.uint32)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.where(np.isnan(single), 0x7FC0, nearest_even).astype(np.uint16)
