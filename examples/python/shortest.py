import torch, varitune  # noqa: E401, I001  # fmt: skip

scale = varitune.autotune(
    source=__file__.replace("shortest.py", "scale.cu"), outputs=["out"],
    parameters={"BLOCK": [128, 256, 512], "ITEMS": [1, 2, 4]},
    block=["BLOCK"], grid=["ceil_div(n, BLOCK * ITEMS)"],
    reference=lambda inputs, problem: {"out": 2 * inputs["x"]})  # fmt: skip
x, out = torch.randn(1 << 20, device="cuda"), torch.empty(1 << 20, device="cuda")
scale(x, out, x.numel())
assert torch.equal(out, 2 * x)
