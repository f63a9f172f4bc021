"""`train`: starts or resumes a run, then tests its best agent."""

from pathlib import Path

from dqn import configure, run
from dqn.commands.flags import Parser
from dqn.config import Config
from dqn.shell import command, tensorboard_command
from dqn.storage import config_file
from dqn.storage.run_folder import read_test


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="Settings; flags win.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, a new one in runs/.")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="Carry this run on.")
    parser.add_argument("--init-from", type=Path, metavar="AGENT", help="Start from its weights.")
    parser.add_argument("--dry-run", action="store_true", help="Print the settings, and stop.")
    parser.add_settings(Config)
    options, flags = parser.read_despite_help(arguments)
    layers = [configure.read_config(options.config), flags] if options.config else [flags]
    if options.resume and (options.out or options.init_from):
        parser.error("--resume carries a run on in its own folder; drop --out and --init-from")

    if not options.resume:
        record, agent = run.new_run(*layers, init_from=options.init_from)
    elif options.help or options.dry_run:
        record = run.resumed_run(options.resume, *layers)
    if options.help:
        parser.defaults = record.config.flat()
        parser.epilog = (
            f"A [value] is the one that this command would use, with the preset "
            f"{record.config.preset}. The presets are {', '.join(configure.preset_names())}."
        )
        parser.print_help()
        return
    if options.dry_run:
        print(config_file.text_of(record), end="")
        return

    if options.resume:
        loop = run.resume(options.resume, *layers)
    else:
        loop = run.start(record, options.out, agent)
    folder, test = loop.folder, read_test(loop.folder)
    assert test
    skill = test.summary
    print(f"Finished at frame {loop.trainer.frames:,}. The best agent, on new games: {skill}")
    print(f"Watch it:   {command('play', folder)}")
    print(f"Its curves: {tensorboard_command(folder)}")
    print(f"Its report: {command('report', folder)}")
