"""Synthesises every file in sounds/. Run `python -m assets.make_sounds` after changing one."""

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

from assets import FOLDER

SAMPLES_PER_SECOND = 22_050


def glide(from_hertz: float, to_hertz: float, seconds: float) -> NDArray[np.float64]:
    """A tone that slides in pitch and fades out."""
    time = np.linspace(0, 1, int(seconds * SAMPLES_PER_SECOND))
    phase = 2 * np.pi * np.geomspace(from_hertz, to_hertz, len(time)).cumsum() / SAMPLES_PER_SECOND
    return (np.sin(phase) + 0.3 * np.sin(3 * phase)) * np.minimum(time * 30, 1) * (1 - time) ** 2


if __name__ == "__main__":
    for name, wave in {
        "move": glide(320, 640, 0.09),
        "point": np.concatenate([glide(784, 784, 0.08), glide(1175, 1175, 0.22)]),
        "crash": glide(240, 50, 0.4),
    }.items():
        samples = (wave * 9000).astype(np.int16)
        wavfile.write(FOLDER / "sounds" / f"{name}.wav", SAMPLES_PER_SECOND, samples)
