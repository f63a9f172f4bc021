"""Figures of one run, or of several side by side, and the page that holds them."""
