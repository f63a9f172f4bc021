"""Trains every variant of a sweep file with every seed."""
