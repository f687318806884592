"""What differs among array libraries: streams, allocators, and copies to and from the host.

None is imported here. Where one of its arrays is met, the caller has imported it.
"""

import contextlib
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Bytes = NDArray[np.uint8]


class Library:
    """NumPy, and the defaults for a library of which only DLPack is known."""

    def export(self, array: Any) -> Any:
        """A DLPack capsule, or a tuple of address, dtype, shape, contiguity and device."""
        try:
            return array.__dlpack__(max_version=(1, 0))
        except TypeError:  # from before DLPack 1.0
            return array.__dlpack__()

    def current_stream(self, device: int) -> int:
        return 0

    def scratch(self, size: int, device: int, stream: int | None) -> Any:
        """Device memory for one launch. With None, the kernel keeps some of its own."""
        return None

    def copy(self, array: Any) -> Any:
        return np.array(self.to_host(array))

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

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        """A new array on the device of `like`. NumPy has no bfloat16, and gets float32 for it."""
        if dtype == "bfloat16":
            wide = np.frombuffer(content, np.uint16).astype(np.uint32) << 16
            return wide.view(np.float32).reshape(shape)
        element = _numpy_float8(dtype) if dtype.startswith("float8") else dtype
        return np.frombuffer(content, element).reshape(shape).copy()


class Torch(Library):
    def __init__(self) -> None:
        self.torch = sys.modules["torch"]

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

    def to_bytes(self, array: Any, dtype: str | None = None) -> Bytes:
        values = array.detach().resolve_conj()
        if values.is_complex():
            values = self.torch.view_as_real(values)
        if dtype:
            values = values.to(getattr(self.torch, _usual_name(dtype)))
        if values.numel() == 0:
            return np.empty(0, np.uint8)
        flat = values.contiguous().as_strided((values.numel(),), (1,))
        content: Bytes = flat.view(self.torch.uint8).cpu().numpy()
        return content

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        element = getattr(self.torch, _usual_name(dtype))
        if 0 in shape:
            return self.torch.empty(shape, dtype=element, device=like.device)
        raw = self.torch.from_numpy(np.frombuffer(content, np.uint8).copy())
        return raw.view(element).reshape(shape).to(like.device)


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    # Its DLPack export would take a third of a launch's time.
    export = operator.attrgetter(
        "data.ptr", "dtype", "shape", "flags.c_contiguous", "data.device_id"
    )  # type: ignore[assignment]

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

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.get())

    def from_bytes(self, content: Any, dtype: str, shape: Sequence[int], like: Any) -> Any:
        with like.device:
            return self.cupy.asarray(super().from_bytes(content, dtype, shape, like))


class CudaArrayInterface(Library):
    """Numba's arrays, and others that have no DLPack."""

    def export(self, array: Any) -> Any:
        fields = array.__cuda_array_interface__
        dtype, shape = np.dtype(fields["typestr"]), fields["shape"]
        strides = fields.get("strides")
        contiguous = strides is None or all(
            extent == 1 or stride == dtype.itemsize * np.prod(shape[i + 1 :], dtype=int)
            for i, (extent, stride) in enumerate(zip(shape, strides, strict=True))
        )
        address, read_only = fields["data"]
        return address or 0, dtype, tuple(shape), contiguous, None, bool(read_only)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.copy_to_host() if hasattr(array, "copy_to_host") else array.get())


class _ForeignStream:
    def __init__(self, handle: int) -> None:
        self.handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


def library_of(array: Any) -> Library | None:
    """None where it is no array."""
    if "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor):
        return Torch()
    if "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray):
        return CuPy()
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
