"""Decodes a growing sequence. Each step has new sizes, and none waits after `warm_up`."""

import gc
import time

import torch
from transformer import DEVICE, ON_GPU, Fused, Plain, make_model, rms_norm, rotary

LONGEST = 1024 if ON_GPU else 24
model, plain = make_model(Fused()), make_model(Plain())


def seconds_for(tokens: torch.Tensor) -> float:
    start = time.perf_counter()
    model(tokens)[0, -1, 0].item()
    return time.perf_counter() - start


with torch.no_grad():
    # One call shows the kernels their types, and the sizes that stay.
    model(torch.zeros(1, LONGEST, dtype=torch.long, device=DEVICE).random_(20))
    rms_norm.warm_up(rows=(2, LONGEST))
    rotary.warm_up(length=(2, LONGEST))
    warmed = rms_norm.results, rotary.results

    gc.disable()  # a collection would be counted against whichever step it falls in
    tokens, delays = torch.tensor([[1, 2]], device=DEVICE), []
    while tokens.shape[1] < LONGEST:
        expected = plain(tokens)  # first, so that PyTorch's own start at this size is not counted
        delays.append(seconds_for(tokens) - seconds_for(tokens))
        logits = model(tokens)
        torch.testing.assert_close(logits, expected, rtol=1e-3, atol=1e-3)
        tokens = torch.cat([tokens, logits[:, -1:].argmax(-1)], 1)
    gc.enable()

print(f"A step at a new length took at most {1e3 * max(delays):.2f} ms more than at a known one.")
