"""The Python interface. Each command is a thin layer over the function of its name."""
