import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import assets
from dqn.task.task import Task
from game.errors import InputError
from game.rng import Stream
from game.scene import Scene, Sprites, Tiles, load_sheet
from preprocess.bits import Shades, Unpack, images_of, pack, unpack
from preprocess.fast import FastFrames
from preprocess.pipeline import Pipeline, PygameFrames
from preprocess.stack import push
from tests.helpers import steer


def both_paths(screen, sheets, **settings):
    return (frames(screen, sheets, Pipeline(**settings)) for frames in (FastFrames, PygameFrames))


@pytest.mark.parametrize("level", ["classic", "hard"])
def test_fast_frames_equal_pygame_and_opencv(level, device, request):
    steps = 5_000 if request.config.getoption("--thorough") else 200
    arena = Task(flappy={"level": level}).make_arena(10, 0, Stream.TEST_GAMES).to(device)
    fast, slow = both_paths(arena.game.screen, arena.game.sheets)
    generator, points = torch.Generator().manual_seed(0), 0
    for _ in range(steps):
        points += arena.step(steer(arena, generator, torch.linspace(0, 0.6, 10) ** 3)).point.sum()
        assert torch.equal(fast.to(device)(arena.scene()), slow(arena.scene()))
    assert points >= 5


@pytest.mark.parametrize("seed", range(12))
def test_any_scene_is_the_same_on_both_paths(seed):
    rng = np.random.default_rng(seed)

    def whole(low, high, *shape):
        return torch.from_numpy(rng.integers(low, high, shape))

    def sheet(height, width):
        pixels = rng.integers(9, 256, (3, height, width, 4), np.uint8)
        pixels[..., 3] = 255 * rng.integers(0, 2, (3, height, width))
        return pixels

    tile = rng.integers(4, 60)
    sheets = {"blot": sheet(*rng.integers(1, 120, 2)), "tile": sheet(tile, tile)}
    sprites = Sprites("blot", whole(0, 3, 6, 5), whole(-150, 450, 6, 5), whole(-150, 450, 6, 5))
    maps = whole(0, 3, 2, 7, 9).byte()
    tiles = Tiles("tile", maps, whole(0, 2, 6), whole(-200, 200, 6), whole(-200, 200, 6))
    fast, slow = both_paths(
        tuple(rng.integers(50, 400, 2).tolist()), sheets, image_size=(80, 84, 40, 17)[seed % 4]
    )
    for scene in Scene((sprites,)), Scene((sprites,), tiles):
        assert torch.equal(fast(scene), slow(scene))


def test_the_pipeline_is_grey_then_nearest_then_lit_above_one():
    raw = np.random.default_rng(0).integers(0, 4, (512, 288, 3), np.uint8)
    grey = cv2.cvtColor(raw, cv2.COLOR_RGB2GRAY)
    expected = cv2.resize(grey, (80, 80), interpolation=cv2.INTER_NEAREST) > 1
    assert np.array_equal(unpack(Pipeline().frame(raw).numpy()), expected)


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_the_network_receives_the_pixels_that_were_packed(device, as_on_a_gpu, monkeypatch):
    if as_on_a_gpu:
        monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    pixels = np.random.default_rng(0).integers(0, 2, (3, 4, 80, 80), np.uint8)
    images = Unpack((4, 80, 80), 255, torch.float32).to(device)(
        torch.from_numpy(pack(pixels)).to(device)
    )
    assert np.array_equal(images.cpu(), pixels * 255)
    assert images.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_images_are_the_pixels_that_were_packed(device, as_on_a_gpu, monkeypatch):
    if as_on_a_gpu:
        monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    pixels = np.random.default_rng(0).integers(0, 2, (3, 4, 80, 80), np.uint8)
    images = images_of(torch.from_numpy(pack(pixels)).to(device)[:, 1:])
    assert images.dtype == torch.uint8 and np.array_equal(images.cpu(), pixels[:, 1:] * 255)


def test_a_new_game_fills_its_stack_with_its_first_frame():
    stacks = torch.tensor([[1, 2, 3, 4], [1, 2, 3, 4]])
    push(stacks, torch.tensor([5, 6]), first=torch.tensor([False, True]))
    assert stacks.tolist() == [[2, 3, 4, 5], [6, 6, 6, 6]]


def test_a_sprite_that_would_vanish_is_refused():
    with pytest.raises(InputError, match="hides the darkest pixels of the sprite 'coal'"):
        FastFrames((80, 80), {"coal": np.uint8([[[[1, 1, 1, 255]]]])}, Pipeline())


def test_a_half_transparent_sprite_is_refused(tmp_path, monkeypatch):
    (tmp_path / "sprites").mkdir()
    Image.new("RGBA", (2, 2), (9, 9, 9, 128)).save(tmp_path / "sprites" / "ghost.png")
    monkeypatch.setattr(assets, "FOLDER", tmp_path)
    with pytest.raises(InputError, match="half-transparent"):
        load_sheet("ghost")


@pytest.mark.parametrize("frames", range(1, 9))
@pytest.mark.parametrize("size", [16, 40, 84])
def test_stacks_of_any_shape_unpack_to_their_pixels(frames, size):
    pixels = np.random.default_rng(size).integers(0, 2, (3, frames, size, size), np.uint8)
    packed, expected = torch.from_numpy(pack(pixels)), torch.from_numpy(pixels)
    unpacking = Unpack((frames, size, size), 1, torch.float32)
    assert torch.equal(unpacking(packed), expected.float())
    assert torch.equal(unpacking._by_masks(packed).flatten(), unpacking._by_table(packed).flatten())
    assert torch.equal(images_of(packed), 255 * expected)
    assert torch.equal(Shades((frames, size, size), 255, torch.float32)(expected), expected.float())
