"""Frames travel and are stored eight pixels to a byte, and are unpacked only for the network."""

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from game.errors import InputError

SIZE = 80  # a frame's width and height
ROW_BYTES = SIZE // 8
STACK_FRAMES = 4


def pack(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """[..., 80] pixels, lit unless 0, to [..., 10] bytes, the leftmost pixel in the lowest bit."""
    return np.packbits(pixels, axis=-1, bitorder="little")


def unpack(packed: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.unpackbits(packed, axis=-1, bitorder="little")


def images_of(frames: Tensor) -> Tensor:
    """Frames as they are stored, packed or grey, to new uint8 images [..., 80, 80] of 0 to 255."""
    if frames.shape[-1] == SIZE:
        return frames.clone()
    if frames.is_cpu:  # NumPy's large arrays come in huge pages, which are far quicker to fill
        lit = torch.from_numpy(unpack(frames.numpy().ravel()))
    else:
        lit = frames[..., None] >> torch.arange(8, dtype=torch.uint8, device=frames.device) & 1
    return lit.mul_(255).view(*frames.shape[:-1], SIZE)


class Shades(nn.Module):
    """Grey stacks, uint8 [N, 4, 80, 80], to images in which white is `lit`."""

    shape = STACK_FRAMES, SIZE, SIZE

    def __init__(self, lit: float, dtype: torch.dtype) -> None:
        super().__init__()
        self.step, self.dtype = lit / 255, dtype

    def forward(self, stacks: Tensor) -> Tensor:
        if stacks.shape[1:] != (STACK_FRAMES, SIZE, SIZE) or stacks.dtype != torch.uint8:
            raise _wrong_input(stacks, SIZE)
        if stacks.is_cpu and type(stacks) is Tensor:  # OpenCV interleaves many times faster
            merged = cv2.merge(
                [frame.reshape(len(stacks), -1) for frame in stacks.numpy().swapaxes(0, 1)]
            )
            stacks = torch.from_numpy(merged).view(-1, SIZE, SIZE, STACK_FRAMES).permute(0, 3, 1, 2)
        return stacks.to(self.dtype, memory_format=torch.channels_last).mul_(self.step)


class Unpack(nn.Module):
    """Packed stacks, uint8 [N, 4, 80, 10], to images [N, 4, 80, 80] of 0 or `lit`.

    Convolutions want a pixel's four frames side by side in memory. It is cheaper to interleave
    them while they are still bits than to transpose the finished images.
    """

    shape = STACK_FRAMES, SIZE, SIZE

    def __init__(self, lit: float, dtype: torch.dtype) -> None:
        super().__init__()
        bits = torch.from_numpy(unpack(np.arange(256, dtype=np.uint8)[:, None]))  # [256, 8]
        frame = torch.arange(STACK_FRAMES, dtype=torch.int32)[:, None, None]
        # words[frame, byte] has that byte's pixel i at bit 4 * i + frame.
        words = (bits.long() << (STACK_FRAMES * torch.arange(8) + frame)).sum(dim=2)
        self.words = nn.Buffer(words.flatten().int(), persistent=False)
        self.frame_offsets = nn.Buffer(frame * 256, persistent=False)
        self.values = nn.Buffer(bits.to(dtype) * lit, persistent=False)
        self.masks = nn.Buffer(2 ** torch.arange(8, dtype=torch.uint8)[:, None], persistent=False)
        self.scales = nn.Buffer((lit / self.masks).to(dtype), persistent=False)

    def forward(self, stacks: Tensor) -> Tensor:
        if stacks.shape[1:] != (STACK_FRAMES, SIZE, ROW_BYTES) or stacks.dtype != torch.uint8:
            raise _wrong_input(stacks, ROW_BYTES)
        pixels = self._by_table(stacks) if stacks.is_cpu else self._by_masks(stacks)
        return pixels.view(-1, SIZE, SIZE, STACK_FRAMES).permute(0, 3, 1, 2)

    def _by_table(self, stacks: Tensor) -> Tensor:
        words = self.words.index_select(0, (stacks + self.frame_offsets).flatten())
        interleaved = words.view(stacks.shape).sum(dim=1, dtype=torch.int32).view(torch.uint8)
        return self.values.index_select(0, interleaved.flatten().int())

    def _by_masks(self, stacks: Tensor) -> Tensor:
        """For a GPU, where torch up to 2.14 would launch a block of threads for each table row."""
        bits = stacks.new_empty(len(stacks), SIZE, ROW_BYTES, 8, STACK_FRAMES)
        torch.bitwise_and(stacks.permute(0, 2, 3, 1)[..., None, :], self.masks, out=bits)
        return bits * self.scales


def _wrong_input(stacks: Tensor, row: int) -> InputError:
    return InputError(
        f"the network takes stored stacks, uint8 [N, {STACK_FRAMES}, {SIZE}, {row}], "
        f"not {stacks.dtype} {list(stacks.shape)}; for states, use agent.q_values"
    )
