"""Atari games, on the vector environment of ale-py."""
