"""Trains a transformer for 100 steps with tuned kernels, forward and backward, and with PyTorch."""

import torch
from transformer import CLASSES, DEVICE, ON_GPU, Fused, Plain, make_model

BATCH, LENGTH = (16, 128) if ON_GPU else (3, 6)


def train(steps: Fused | Plain) -> torch.Tensor:
    """The losses while it learns to count in threes."""
    model = make_model(steps)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3 if ON_GPU else 1e-2)
    losses = []
    for _ in range(100):
        text = (torch.randint(CLASSES, (BATCH, 1)) + 3 * torch.arange(LENGTH + 1)) % CLASSES
        tokens, targets = (each.contiguous().to(DEVICE) for each in (text[:, :-1], text[:, 1:]))
        loss = steps.loss(model(tokens), targets)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
    return torch.stack(losses)


fused, plain = train(Fused()), train(Plain())  # the first step tunes
torch.testing.assert_close(fused, plain, rtol=1e-3, atol=1e-4)
print(f"The loss fell from {fused[0]:.3f} to {fused[-1]:.3f}.")
print(f"It was never more than {(fused - plain).abs().max():.1e} from PyTorch's.")
