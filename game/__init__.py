"""The games' rules and their pygame drawing. Nothing here knows of learning."""

import os

# pygame greets on standard output, which belongs to results.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
