"""Frames travel and are stored eight pixels to a byte, and are unpacked only for the network."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from game.errors import InputError

SIZE = 80  # a frame's usual width and height
STACK_FRAMES = 4  # in the usual stack
Shape = tuple[int, int, int]  # of a stack of images: frames, rows, columns


def row_bytes(size: int) -> int:
    return -(-size // 8)


def pack(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[..., 80] pixels, lit unless 0, to [..., 10] bytes, the leftmost pixel in the lowest bit."""
    return np.packbits(pixels, axis=-1, bitorder="little")


def unpack(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.unpackbits(packed, axis=-1, bitorder="little")


def images_of(frames: Tensor) -> Tensor:
    """Frames as they are stored, packed or grey, to new square uint8 images of 0 to 255."""
    if (size := frames.shape[-2]) == frames.shape[-1]:
        return frames.clone()
    if frames.is_cpu:  # NumPy's large arrays come in huge pages, which are far quicker to fill
        lit = torch.from_numpy(unpack(frames.numpy().ravel()))
    else:
        lit = frames[..., None] >> torch.arange(8, dtype=torch.uint8, device=frames.device) & 1
    return lit.mul_(255).view(*frames.shape[:-1], -1)[..., :size]


class Shades(nn.Module):
    """Grey stacks, uint8 [N, *shape], to images in which white is `lit`."""

    def __init__(self, shape: Shape, lit: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.shape, self.step, self.dtype = shape, lit / 255, dtype

    def forward(self, stacks: Tensor) -> Tensor:
        _require(stacks, self.shape)
        if stacks.is_cpu and type(stacks) is Tensor:  # OpenCV interleaves many times faster
            frames = [frame.reshape(len(stacks), -1) for frame in stacks.numpy().swapaxes(0, 1)]
            merged = torch.from_numpy(cv2.merge(frames))
            stacks = merged.view(-1, *self.shape[1:], self.shape[0]).permute(0, 3, 1, 2)
        return stacks.to(self.dtype, memory_format=torch.channels_last).mul_(self.step)


class Unpack(nn.Module):
    """Packed stacks, such as uint8 [N, 4, 80, 10], to images [N, *shape] of 0 or `lit`.

    Convolutions want a pixel's frames side by side in memory. It is cheaper to interleave them
    while they are still bits than to transpose the finished images.
    """

    def __init__(self, shape: Shape, lit: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.shape, self.packed_shape = shape, (*shape[:2], row_bytes(shape[2]))
        bits = torch.from_numpy(unpack(np.arange(256, dtype=np.uint8)[:, None]))  # [256, 8]
        frame = torch.arange(shape[0], dtype=torch.int32)[:, None, None]
        # words[frame, byte] has that byte's pixel i at bit frames * i + frame.
        words = (bits.long() << (shape[0] * torch.arange(8) + frame)).sum(dim=2).flatten()
        self.words = nn.Buffer(words.int() if shape[0] <= 4 else words, persistent=False)
        self.frame_offsets = nn.Buffer(frame * 256, persistent=False)
        self.values = nn.Buffer(bits.to(dtype) * lit, persistent=False)
        self.masks = nn.Buffer(2 ** torch.arange(8, dtype=torch.uint8)[:, None], persistent=False)
        self.scales = nn.Buffer((lit / self.masks).to(dtype), persistent=False)

    def forward(self, stacks: Tensor) -> Tensor:
        _require(stacks, self.packed_shape)
        frames, size, _ = self.shape
        pixels = self._by_table(stacks) if stacks.is_cpu else self._by_masks(stacks)
        return pixels.view(len(stacks), size, -1, frames)[:, :, :size].permute(0, 3, 1, 2)

    def _by_table(self, stacks: Tensor) -> Tensor:
        words = self.words.index_select(0, (stacks + self.frame_offsets).flatten())
        joined = words.view(stacks.shape).sum(dim=1, dtype=words.dtype)
        interleaved = joined[..., None].view(torch.uint8)[..., : self.shape[0]]
        return self.values.index_select(0, interleaved.flatten().int())

    def _by_masks(self, stacks: Tensor) -> Tensor:
        """For a GPU, where torch up to 2.14 would launch a block of threads for each table row."""
        bits = stacks.new_empty(len(stacks), *stacks.shape[2:], 8, self.shape[0])
        torch.bitwise_and(stacks.permute(0, 2, 3, 1)[..., None, :], self.masks, out=bits)
        return bits * self.scales


def _require(stacks: Tensor, shape: Shape) -> None:
    if stacks.shape[1:] != shape or stacks.dtype != torch.uint8:
        raise InputError(
            f"the network takes stored stacks, uint8 [N, {', '.join(map(str, shape))}], "
            f"not {stacks.dtype} {list(stacks.shape)}; for states, use agent.q_values"
        )
