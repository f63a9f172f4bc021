"""The algorithm. docs/algorithm.md walks through it; start with trainer.py."""
