"""Flappy Bird."""
