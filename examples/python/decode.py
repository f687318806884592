"""Decodes a growing sequence. Each step has new sizes, and none waits after `warm_up`."""

import gc
import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from transformer import DEVICE, ON_GPU, Fused, Plain, make_model, rms_norm, rotary

LONGEST = 1024 if ON_GPU else 24


class Timed(Fused):
    """Adds up the time that is spent inside Varitune's calls."""

    seconds = 0.0

    def norm(self, x: Tensor, weight: Tensor) -> Tensor:
        return self.timed(super().norm, x, weight)

    def rotate(self, x: Tensor) -> Tensor:
        return self.timed(super().rotate, x)

    def timed(self, call: Callable[..., Tensor], *arguments: Tensor) -> Tensor:
        start = time.perf_counter()
        result = call(*arguments)
        self.seconds += time.perf_counter() - start
        return result


class Delay(NamedTuple):
    """How much longer a step took at a new length than right afterwards, in milliseconds."""

    total: float
    in_varitune: float
    length: int
    allocations: int  # that PyTorch's allocator had to ask the driver for


steps = Timed()
model, plain = make_model(steps), make_model(Plain())


def milliseconds_for(tokens: Tensor) -> tuple[float, float]:
    steps.seconds, start = 0.0, time.perf_counter()
    model(tokens)[0, -1, 0].item()
    return 1e3 * (time.perf_counter() - start), 1e3 * steps.seconds


def count_allocations() -> int:
    return int(torch.cuda.memory_stats()["num_device_alloc"]) if ON_GPU else 0


def delay_at(tokens: Tensor) -> Delay:
    before = count_allocations()
    new, known = milliseconds_for(tokens), milliseconds_for(tokens)
    return Delay(new[0] - known[0], new[1] - known[1], len(tokens[0]), count_allocations() - before)


def reserve_memory() -> None:
    """A search empties PyTorch's allocator, which would then grow in the middle of steps.

    It keeps blocks of up to 1 MiB apart from larger ones.
    """
    sizes = [512 << 20] + 64 * [1 << 20] if ON_GPU else []
    blocks = [torch.empty(size, dtype=torch.uint8, device=DEVICE) for size in sizes]
    blocks.clear()


with torch.no_grad():
    # One call shows the kernels their types, and the sizes that stay.
    model(torch.zeros(1, LONGEST, dtype=torch.long, device=DEVICE).random_(20))
    rms_norm.warm_up(rows=(2, LONGEST))
    rotary.warm_up(length=(2, LONGEST))
    warmed = rms_norm.results, rotary.results
    reserve_memory()

    gc.disable()  # a collection would be counted against whichever step it falls in
    tokens, delays = torch.tensor([[1, 2]], device=DEVICE), []
    while tokens.shape[1] < LONGEST:
        expected = plain(tokens)  # first, so that PyTorch's own start at this size is not counted
        expected[0, -1, 0].item()  # nor the wait for its kernels
        delays.append(delay_at(tokens))
        logits = model(tokens)
        torch.testing.assert_close(logits, expected, rtol=1e-3, atol=1e-3)
        tokens = torch.cat([tokens, logits[:, -1:].argmax(-1)], 1)
    gc.enable()

print(f"A step at a new length took at most {max(delays).total:.2f} ms more than at a known one.")
print(f"Inside Varitune's calls, that was at most {max(d.in_varitune for d in delays):.2f} ms.")
print(f"The median was {statistics.median(d.total for d in delays):.2f} ms.")
print("length  ms more  in Varitune  elsewhere  allocations")
for total, ours, length, allocations in sorted(delays, reverse=True)[:5]:
    print(f"{length:6}  {total:7.2f}  {ours:11.2f}  {total - ours:9.2f}  {allocations:11}")
