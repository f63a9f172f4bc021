"""Mazes: the share solved, tables, and `solve`."""
