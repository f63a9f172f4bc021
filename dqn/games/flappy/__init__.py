"""Flappy Bird: pipes per crash, and the proof that an agent never crashes."""
