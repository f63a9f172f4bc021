import sys

from dqn.commands import main

sys.exit(main())
