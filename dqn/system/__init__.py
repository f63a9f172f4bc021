"""Devices, the console, signals and files. Nothing here knows of learning."""
