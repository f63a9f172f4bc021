"""A run: its config, its parts, the loop and its folder."""
