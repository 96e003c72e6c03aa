"""A linear layer that multiplies 8-bit integers, for a CPU with VNNI.

Rounded as they are, an encoder's inputs lose most of their bits to a few large dimensions. So they
are centred, their scales are evened out with the weights' (Xiao et al. 2023), and a rotation
spreads what still stands out (Ashkboos et al. 2024). The weights undo all three.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

#: Dimensions are rotated in blocks of this many.
BLOCK = 32
LARGEST, ZERO = 127, 128
#: The output of oneDNN's product: no bias, scale 1, zero point 0, and no function after it.
_AS_FLOATS: tuple[object, ...] = (None, 1.0, 0, torch.float32, "none", [], "")


def is_native() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def has_amx() -> bool:
    """Its bfloat16 products are so fast that rounding their inputs is unlikely to repay."""
    return bool(torch.cpu.get_capabilities().get("amx_bf16"))


@contextmanager
def fast_products() -> Iterator[None]:
    """Leave the float products to oneDNN, which on AMD rotates ten times as fast as MKL.

    It may then round their inputs to bfloat16, which is finer than the integers around them.
    """
    matmul = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before, matmul.fp32_precision = matmul.fp32_precision, "bf16"
    try:
        yield
    finally:
        matmul.fp32_precision = before


def _hadamard(size: int) -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / float(size**0.5)


_ROTATION = _hadamard(BLOCK)


def _rotated(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated rows, and what the integer 1 is to stand for in each (rows, 1)."""
    rotated = (rows.reshape(-1, BLOCK) @ _ROTATION).view(rows.shape)
    largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    return rotated, largest.clamp_(min=1e-12) / LARGEST


class Int8Linear:
    """`sample` has typical inputs. Without it, inputs are only rotated."""

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor | None = None) -> None:
        self.scaling: tuple[Tensor, Tensor] | None = None
        if sample is not None:
            mean = sample.mean(0)
            scale = (sample - mean).abs().amax(0).clamp(min=1e-3).sqrt()
            self.scaling = -mean / scale, 1 / scale
            weight, bias = weight * scale, bias + weight @ mean
        rotated, units = _rotated(weight)
        rounded = rotated.div_(units).round_().to(torch.int8)
        packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self.weight = packed, units.flatten(), torch.zeros(len(units), dtype=torch.int64)
        self.bias = bias
        # The instruction takes unsigned inputs. The half makes the cast round to the nearest.
        self.zero = torch.full([weight.shape[1]], ZERO + 0.5)

    def __call__(self, inputs: Tensor) -> Tensor:
        if self.scaling:
            shift, factor = self.scaling
            inputs = torch.addcmul(shift, inputs, factor)
        rotated, units = _rotated(inputs)
        torch.addcmul(self.zero, rotated, units.reciprocal(), out=rotated)
        integers = rotated.to(torch.uint8), 1.0, ZERO
        products = torch.ops.onednn.qlinear_pointwise(*integers, *self.weight, *_AS_FLOATS)
        return torch.addcmul(self.bias, products, units, out=products)
