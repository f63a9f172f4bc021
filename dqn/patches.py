"""The first convolution and its pool on a CPU, worked out once for each distinct patch of pixels.

Each of the pool's 10x10 outputs sees a patch of 12x12 pixels in four frames. Binary frames are
mostly empty sky and solid wall, so only a tenth to a quarter of a batch's patches differ. How many
depends on the data, which is why a GPU's graph keeps to the plain convolution.
"""

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from preprocess.bits import ROW_BYTES, SIZE

FEWEST_STACKS = 32  # below this, finding the repeats takes longer than it saves
PATCH_ROWS, KERNEL, PADDING = 12, 8, 2
ROW_FACTORS = np.random.SeedSequence(0).generate_state(PATCH_ROWS, np.uint64) | 1
# Where a patch's 2x2 windows of 8 rows lie among the 24 halves of its rows.
WINDOWS = np.add.outer([0, 1, 8, 9], 2 * np.arange(KERNEL)).ravel()


def pooled_convolution(stacks: Tensor, pixels_of: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Packed stacks to [N, channels, 10, 10]. `pixels_of` [256, 8] has each byte's input values."""
    patches, which = distinct(patches_of(stacks.numpy()))
    windows = patches.view(np.uint32).take(WINDOWS, axis=1).view(np.uint8)
    pixels = pixels_of.view(torch.uint8).numpy().take(windows, axis=0)
    inputs = torch.from_numpy(pixels).view(pixels_of.dtype).view(4 * len(patches), -1)
    sums = functional.linear(inputs, weight.transpose(1, 2).flatten(1).to(inputs), bias.to(inputs))
    pooled = functional.max_pool2d(sums.view(len(patches), 2, 2, -1).permute(0, 3, 1, 2), 2)
    # In the weights' precision, in which the gradients of thousands of copies can be summed.
    spread = pooled.flatten(1).to(bias).relu().index_select(0, torch.from_numpy(which)).to(inputs)
    return spread.view(len(stacks), ROW_BYTES, ROW_BYTES, -1).permute(0, 3, 1, 2)


def patches_of(stacks: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """[N * 100, 12]. A patch's row is its left and its right 8 pixels, each a byte a frame."""
    frames = cv2.merge([frame.reshape(len(stacks), -1) for frame in stacks.swapaxes(0, 1)])
    shape = len(stacks), SIZE + 2 * PADDING, ROW_BYTES + 1  # a blank word parts each two rows
    words = np.zeros(np.prod(shape) + 2, np.uint32)
    inside = words[1:-1].reshape(shape)[:, PADDING:-PADDING, :-1]
    inside[:] = frames.view(np.uint32).reshape(inside.shape)
    before, word, after = words[:-2], words[1:-1], words[2:]
    left = (word << 2) & 0xFCFCFCFC | (before >> 6) & 0x03030303
    right = (word >> 2) & 0x3F3F3F3F | (after << 6) & 0xC0C0C0C0
    rows = (right.astype(np.uint64) << 32 | left).reshape(shape)[..., :-1]
    return sliding_window_view(rows, PATCH_ROWS, axis=1)[:, ::KERNEL].reshape(-1, PATCH_ROWS)


def distinct(patches: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Fewer patches, and where each of the given ones is among them."""
    mixed = patches * ROW_FACTORS
    hashes, which = np.unique((mixed ^ mixed >> 32) @ ROW_FACTORS, return_inverse=True)
    # Rounded up, because torch prepares a new kernel for each size of matrix that it meets.
    examples = np.zeros(-(-len(hashes) // 128) * 128, np.intp)
    examples[which] = np.arange(len(which))
    kept = patches.take(examples, axis=0)
    if not np.array_equal(kept.take(which, axis=0), patches):  # two patches share a hash
        return patches, np.arange(len(patches))
    return kept, which
