"""`train`: starts or resumes a run, then tests its best agent."""

from pathlib import Path

from dqn import configure, run
from dqn.agent import load_agent
from dqn.commands.flags import Parser
from dqn.config import Config
from dqn.evaluation import evaluate
from dqn.shell import command, tensorboard_command
from game.dice import Stream

EVALUATIONS_IN_THE_TEST = 6


def main(parser: Parser, arguments: list[str]) -> None:
    parser.epilog = f"Presets: {', '.join(configure.preset_names())}. They override [defaults]."
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="Settings; flags win.")
    parser.add_argument("--out", type=Path, metavar="DIR", help="By default, a new one in runs/.")
    parser.add_argument("--resume", type=Path, metavar="DIR", help="Carry this run on.")
    parser.add_argument("--init-from", type=Path, metavar="AGENT", help="Start from its weights.")
    parser.add_settings(Config)
    options, flags = parser.read(arguments)
    layers = [configure.read_toml(options.config), flags] if options.config else [flags]

    if not options.resume:
        loop = run.start(configure.new_config(*layers), options.out, options.init_from)
    elif options.out or options.init_from:
        parser.error("--resume carries a run on in its own folder; drop --out and --init-from")
    else:
        loop = run.resume(options.resume, *layers)

    config, folder, network = loop.config, loop.folder, loop.trainer.learner.average
    network.load_state_dict(load_agent(folder).network.state_dict())
    frames = min(EVALUATIONS_IN_THE_TEST * config.evaluation_frames, config.frames // 2)
    skill = evaluate(network, config, frames, config.seed, Stream.TEST_GAMES, progress=True)
    print(f"Finished at frame {loop.trainer.frames:,}. The best agent, on new games: {skill}")
    print(f"Watch it:   {command('play', folder)}")
    print(f"Its curves: {tensorboard_command(folder)}")
