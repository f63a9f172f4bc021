"""`train`: starts or resumes a run, then tests its best agent."""

from pathlib import Path

from dqn.api.train import planned, train
from dqn.commands.flags import Parser, peek, wants_help
from dqn.commands.rules import add_rules
from dqn.system.shell import command, tensorboard_command
from dqn.task import registry
from dqn.training import config_file, configure
from dqn.training.config import Config
from dqn.training.run_folder import read_test


def main(parser: Parser, arguments: list[str]) -> None:
    for file in peek(arguments, "--config")[-1:]:  # its parts bring flags too
        configure.import_named(configure.read_config(Path(file)))
    _add_flags(parser)
    given = parser.read([word for word in arguments if not wants_help([word])])
    if wants_help(arguments):
        given.pop("dry_run")
        config = planned(**given).config
        parser.defaults |= config.flat()
        parser.epilog = (
            f"A [value] is the one that this command would use, with the preset {config.preset}. "
            f"The presets are {', '.join(configure.preset_names())}."
        )
        parser.print_help()
    elif given.pop("dry_run"):
        print(config_file.text_of(planned(**given)), end="")
    else:
        run = train(**given)
        test = read_test(run.folder)
        assert test
        print(f"Finished at frame {run.frames:,}. The best agent, on new games: {test.summary}")
        print(f"Watch it:   {command('play', run.folder)}")
        print(f"Its curves: {tensorboard_command(run.folder)}")
        print(f"Its report: {command('report', run.folder)}")


def _add_flags(parser: Parser) -> None:
    parser.usage = "%(prog)s [FLAG ...]"
    parser.add_argument("--config", metavar="FILE.toml", help="Read settings; flags override them.")
    parser.add_argument("--out", metavar="DIR", help="The run's folder; by default, new in runs/.")
    parser.add_argument("--resume", metavar="DIR", help="Carry on the run in this folder.")
    parser.add_argument("--init-from", metavar="AGENT", help="Start from its weights and rules.")
    parser.add_switch("--dry-run", "Print the settings that would be used, and stop.")
    parser.add_settings(Config, skip={"imports"})
    for section in "pipeline", "network":
        parser.add_settings(type(Config.model_fields[section].default), section)
    add_rules(parser)
    for spec in registry.games().values():
        parser.add_settings(spec.training_settings)
    for part in registry.of_kind(*registry.KINDS):
        parser.add_settings(part.settings)
