"""A traced program holds no objects, so it finds its kernels by their keys.

A key is a kernel's description and its number among the twins that were described alike. Another
process may make those in another order, so a saved program also notes the symbols, which have
to agree, and `backward`, which a process that only serves may leave out.
"""

import collections
import hashlib
import weakref
from typing import TYPE_CHECKING

from ._errors import InputError
from ._identity import identity

if TYPE_CHECKING:
    from ._kernel import Kernel

_by_key: "weakref.WeakValueDictionary[str, Kernel]" = weakref.WeakValueDictionary()
_traced: dict[str, "Kernel"] = {}  # these stay for good
_twins: collections.Counter[str] = collections.Counter()


def register(kernel: "Kernel", description: str) -> str:
    key = f"{description}:{_twins[description]}"
    _twins[description] += 1
    _by_key[key] = kernel
    return key


def key_to_save(key: str) -> str:
    kernel = _by_key[key]
    saved = f"{key}/{_symbols_of(kernel)}/{identity(kernel._backward)[:12]}"
    _traced[saved] = kernel
    return saved


def find_kernel(key: str) -> "Kernel":
    if key not in _traced:
        found = _find_saved(*key.split("/")) if "/" in key else _by_key.get(key)
        if found is None:
            raise InputError(
                f"the program launches '{key.partition(':')[0]}', and this process has not made "
                "that kernel. Make it, and set its symbols, as when the program was traced"
            )
        _traced[key] = found
    return _traced[key]


def _find_saved(key: str, symbols: str, backward: str) -> "Kernel | None":
    return max(
        (
            each
            for each in _by_key.values()
            if _description(each.key) == _description(key) and symbols in ("", _symbols_of(each))
        ),
        key=lambda each: (identity(each._backward).startswith(backward), each.key == key),
        default=None,
    )


def _description(key: str) -> str:
    return key.rpartition(":")[0]


def _symbols_of(kernel: "Kernel") -> str:
    digest = hashlib.sha256()
    for name in sorted(kernel._symbols):
        digest.update(name.encode() + kernel._symbols[name].content.tobytes())
    return digest.hexdigest()[:12] if kernel._symbols else ""
