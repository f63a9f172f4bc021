"""`train`: starts or resumes a run, then tests its best agent."""

from pathlib import Path

from dqn import configure, run
from dqn.agent import load_agent
from dqn.commands.flags import Parser
from dqn.config import Config
from dqn.shell import command, tensorboard_command
from dqn.storage.run_folder import read_test
from game.text import read_toml


def main(parser: Parser, arguments: list[str]) -> None:
    parser.epilog = f"Presets: {', '.join(configure.preset_names())}. They override [defaults]."
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="Settings; flags win.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, a new one in runs/.")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="Carry this run on.")
    parser.add_argument("--init-from", type=Path, metavar="AGENT", help="Start from its weights.")
    parser.add_settings(Config)
    options, flags = parser.read(arguments)
    layers = [read_toml(options.config), flags] if options.config else [flags]

    if not options.resume:
        if options.init_from:
            bins = load_agent(options.init_from).task.network.bins
            layers.insert(0, {"network": {"bins": bins}})
        loop = run.start(configure.new_config(*layers), options.out, options.init_from)
    elif options.out or options.init_from:
        parser.error("--resume carries a run on in its own folder; drop --out and --init-from")
    else:
        loop = run.resume(options.resume, *layers)

    folder, skill = loop.folder, read_test(loop.folder).summary
    print(f"Finished at frame {loop.trainer.frames:,}. The best agent, on new games: {skill}")
    print(f"Watch it:   {command('play', folder)}")
    print(f"Its curves: {tensorboard_command(folder)}")
    print(f"Its report: {command('report', folder)}")
