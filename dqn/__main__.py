"""`python -m dqn`, and the installed `flappy-dqn`."""

import sys

from dqn.system.siblings import load


def main() -> int:
    return load("dqn.commands").main()


if __name__ == "__main__":
    sys.exit(main())
