"""One folder for each game. Its spec.py says all that the rest needs to know."""
