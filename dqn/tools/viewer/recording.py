"""Streams a player's pictures into a GIF or an MP4. No picture is kept once it is written."""

from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from PIL import Image

from dqn.system.atomic import replacing
from dqn.system.progress import counted
from dqn.tools.viewer.player import Player
from game.display import FRAMES_PER_SECOND
from game.draw import RGB, to_rgb
from game.errors import InputError

FORMATS = {".gif": ("gif", "pal8"), ".mp4": ("libx264", "yuv420p")}  # codec, pixel format


def format_of(path: Path) -> tuple[str, str]:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot record {path}: the name must end in {' or '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


def record(player: Player, path: Path, seconds: float) -> None:
    codec, pixel_format = format_of(path)
    to_frame = _paletted(player) if codec == "gif" else av.VideoFrame.from_ndarray
    # Without "file:", FFmpeg would read a name with a colon as a URL.
    with (
        replacing(path) as draft,
        av.open(f"file:{draft}", "w", format=path.suffix[1:].lower()) as container,
    ):
        stream = container.add_stream(codec, FRAMES_PER_SECOND, {"preset": "veryfast"})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = (side + side % 2 for side in player.picture.size)
        stream.pix_fmt = pixel_format
        frames = max(round(seconds * FRAMES_PER_SECOND), 1)
        for _ in counted(range(frames), "recording"):
            rgb = to_rgb(player.draw(controls=False))
            even = np.pad(rgb, ((0, len(rgb) % 2), (0, rgb.shape[1] % 2), (0, 0)))  # for H.264
            container.mux(stream.encode(to_frame(even)))
            player.advance()
        container.mux(stream.encode(None))


def _paletted(player: Player) -> Callable[[RGB], av.VideoFrame]:
    """One palette for the whole GIF, so that only what moves is stored from picture to picture."""
    samples = [to_rgb(player.draw(controls=False)), *player.view.other_colours()]
    pixels = np.concatenate([sample.reshape(1, -1, 3) for sample in samples], axis=1)
    palette = Image.fromarray(pixels).quantize(255, Image.Quantize.MAXCOVERAGE)
    colours = np.reshape(palette.getpalette() or [], (-1, 3))
    argb = np.zeros((256, 4), np.uint8)  # the spare, clear entry stands for "unchanged"
    argb[: len(colours), 0], argb[: len(colours), 1:] = 255, colours

    def to_frame(rgb: RGB) -> av.VideoFrame:
        indices = Image.fromarray(rgb).quantize(palette=palette, dither=Image.Dither.NONE)
        return av.VideoFrame.from_ndarray((np.array(indices), argb), "pal8")  # type: ignore[arg-type]

    return to_frame
