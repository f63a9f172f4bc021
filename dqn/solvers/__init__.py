"""The ways to solve one maze, side by side. Search itself is in `game.maze.search`."""
