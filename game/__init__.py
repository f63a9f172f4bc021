"""The games' rules and their pygame drawing. Nothing here knows of learning.

Importing this registers the games with Gymnasium. The adapters load only when one is made.
"""

import os

import gymnasium

# pygame greets on standard output, which belongs to results.
os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

for _name, _game in ("FlappyBird", "flappy"), ("Maze", "maze"):
    gymnasium.register(
        f"FlappyDQN/{_name}-v0",
        entry_point="dqn:GameEnv",
        vector_entry_point="dqn:VectorGameEnv",
        kwargs={"game": _game},
    )
