"""Proves that an agent never crashes, or finds the pipes on which it does."""
