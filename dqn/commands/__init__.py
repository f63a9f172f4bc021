"""The command line. Each command is a module with a `main`, imported only when it is called."""

import io
import logging
import os
import sys

from dqn.commands.flags import Parser
from dqn.system import shell, user_code
from dqn.system.siblings import load
from game.errors import Failed, InputError, Stopped

COMMANDS = {
    "train": "train an agent, or resume a run",
    "play": "watch or record an agent, or play yourself",
    "evaluate": "measure an agent's skill",
    "solve": "solve a maze by search, a Q-table or a DQN",
    "sweep": "train every variant with every seed, here or on Slurm",
    "report": "draw a run's figures, or compare runs",
    "prove": "show that an agent never crashes, or where it does",
    "export": "write an agent as an ONNX file",
}


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack some letters of a path
        sys.stdout.reconfigure(errors="backslashreplace")
    os.environ["MPLBACKEND"] = "agg"  # a notebook's own may not be installed here
    logging.basicConfig(format="%(message)s")
    for package in "dqn", "game":
        logging.getLogger(package).setLevel(logging.INFO)
    parser = Parser("flappy-dqn", description="Deep Q-learning from pixels.")
    choices = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        choices.add_parser(name, help=summary)
    outside = shell.in_command.set(True)
    try:
        name = parser.parse_args(arguments[:1] or ["--help"]).command
        parser = Parser(f"flappy-dqn {name}", description=COMMANDS[name].capitalize() + ".")
        command = load(f"dqn.commands.{name}")
        user_code.import_all(parser.add_imports(arguments[1:]))  # first, since parts bring flags
        return command.main(parser, arguments[1:]) or 0
    except InputError as error:
        return _fail(f"error: {error}", 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(f"error: {place}{error.strerror or error}", 2)
    except Failed as error:
        return _fail(f"error: {error}", 1)
    except Stopped as stop:
        return _fail(str(stop), stop.exit_code)
    except KeyboardInterrupt:
        return _fail("Interrupted.", 130)
    finally:
        shell.in_command.reset(outside)


def _fail(message: str, exit_code: int) -> int:
    print(" ".join(message.splitlines()), file=sys.stderr)
    return exit_code
