"""The first convolution and its pool on a CPU, worked out once for each distinct patch of pixels.

Each of the pool's 10x10 outputs sees a patch of 12x12 pixels in each frame. Binary frames are
mostly empty sky and solid wall, so only a tenth to a quarter of a batch's patches differ, and a
third of the 8x8 windows in those. That depends on the data, so a GPU's graph cannot do this.
"""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from dqn.core.machinery.layers import linear
from preprocess.bits import SIZE, STACK_FRAMES, Unpack, row_bytes

ROW_BYTES = row_bytes(SIZE)
FEWEST_STACKS = 32  # below this, finding the repeats takes longer than it saves
PATCH_ROWS, KERNEL, STRIDE, PADDING = 12, 8, 4, 2
ROW_FACTORS = np.random.SeedSequence(0).generate_state(PATCH_ROWS, np.uint64) | 1
# Where a patch's 2x2 windows of 8 rows lie among the 24 halves of its rows.
WINDOWS = np.add.outer([0, 1, 8, 9], 2 * np.arange(KERNEL)).ravel()


def pay_off(stacks: Tensor, unpack: object) -> bool:
    return (
        isinstance(unpack, Unpack)
        and stacks.shape[1:] == unpack.packed_shape
        and unpack.shape[0] <= STACK_FRAMES
        and unpack.shape[1:] == (SIZE, SIZE)
        and stacks.is_cpu
        and len(stacks) >= FEWEST_STACKS
    )


def first_layer(stacks: Tensor, network: Any) -> Tensor:
    """Packed stacks to [N, channels, 10, 10]."""
    pixels_of = network.unpack.values  # [256, 8]: each byte's input values
    weight, bias = network.features.conv1.parameters()
    patches, which = distinct(patches_of(stacks.numpy()))
    halves = patches.view(np.uint32)  # each row's left 8 pixels, and next its right 8
    halves[:, 1::2] = straddle(halves[:, ::2], halves[:, 1::2], STRIDE)
    windows, where = distinct(halves.take(WINDOWS, axis=1).view(np.uint64).reshape(-1, KERNEL // 2))
    packed = windows.view(np.uint8).reshape(-1, STACK_FRAMES)[:, : stacks.shape[1]]
    pixels = pixels_of.view(torch.uint8).numpy().take(packed, axis=0)
    inputs = torch.from_numpy(pixels).view(pixels_of.dtype).view(len(windows), -1)
    sums = linear(inputs, weight.transpose(1, 2).flatten(1).to(inputs), bias.to(inputs))
    sums = _copies(sums.relu(), where).view(len(patches), 2, 2, -1)
    pooled = functional.max_pool2d(sums.permute(0, 3, 1, 2), 2).flatten(1)
    return _copies(pooled, which).view(len(stacks), ROW_BYTES, ROW_BYTES, -1).permute(0, 3, 1, 2)


def _copies(rows: Tensor, which: NDArray[np.intp]) -> Tensor:
    """The gradients of thousands of copies are summed, which bfloat16 is too coarse for."""
    is_coarse = rows.requires_grad and rows.dtype == torch.bfloat16
    return (rows.float() if is_coarse else rows).index_select(0, torch.from_numpy(which)).to(rows)


def patches_of(stacks: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """[N * 100, 12]. A patch's row is two words, of 8 and of 4 pixels, each with a byte a frame."""
    planes = [frame.reshape(len(stacks), -1) for frame in stacks.swapaxes(0, 1)]
    frames = cv2.merge(planes + planes[:1] * (STACK_FRAMES - len(planes)))  # fills up the words
    shape = len(stacks), SIZE + 2 * PADDING, ROW_BYTES + 1  # a blank word parts each two rows
    words = np.zeros(np.prod(shape) + 1, np.uint32)
    inside = words[1:].reshape(shape)[:, PADDING:-PADDING, :-1]
    inside[:] = frames.view(np.uint32).reshape(inside.shape)
    padded = straddle(words[:-1], words[1:], PADDING).reshape(shape)
    pairs = sliding_window_view(padded, 2, axis=2).view(np.uint64)[..., 0]
    patches = sliding_window_view(pairs, PATCH_ROWS, axis=1)[:, ::KERNEL].copy()
    patches &= 0x0F0F0F0F_FFFFFFFF
    return patches.reshape(-1, PATCH_ROWS)


def straddle(left: NDArray[np.uint32], right: NDArray[np.uint32], count: int) -> NDArray[np.uint32]:
    """In each byte, the last `count` pixels of `left` and then the first of `right`."""
    low = 0x01010101 * (2**count - 1)
    return (left >> 8 - count) & low | (right << count) & (0xFFFFFFFF - low)


def distinct(patches: NDArray[np.uint64]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Fewer patches, and where each of the given ones is among them.

    Each slot of a hash table keeps one patch. The few that differ from their slot's are kept too.
    """
    places, bits = np.arange(len(patches)), len(patches).bit_length() + 2
    slots = (patches @ ROW_FACTORS[: patches.shape[1]] >> 64 - bits).view(np.intp)
    table = np.empty(2**bits, np.int32)
    table[slots] = places
    examples = table.take(slots)
    unlike = np.flatnonzero(patches.take(examples, axis=0) != patches) // patches.shape[1]
    examples[unlike] = unlike
    kept = np.flatnonzero(examples == places)
    places[kept] = np.arange(len(kept))
    # Rounded up, because torch prepares a new kernel for each size of matrix that it meets.
    return patches.take(np.resize(kept, -(-len(kept) // 128) * 128), axis=0), places.take(examples)
