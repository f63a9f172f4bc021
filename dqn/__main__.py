"""`python -m dqn`, and the installed `flappy-dqn`."""

import sys

from dqn.siblings import own_packages


def main() -> int:
    with own_packages():
        from dqn import commands

        return commands.main()


if __name__ == "__main__":
    sys.exit(main())
