"""Trains an agent. `python train.py --help` lists every setting."""

import sys

from dqn.commands import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
