"""Watch an agent, record it, or play yourself. See `python play.py --help`."""

import sys

from dqn.commands import main

if __name__ == "__main__":
    sys.exit(main(["play", *sys.argv[1:]]))
