"""Our own sprites, sounds and sample mazes."""

from pathlib import Path

FOLDER = Path(__file__).parent
