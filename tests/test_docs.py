"""Runs the docs' commands and Python examples, on tiny budgets."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from dqn.api import play
from dqn.commands import main
from dqn.games.flappy.walk import Walk
from dqn.task import names
from dqn.task.task import Task
from dqn.tools import viewer
from dqn.tools.report.figure import STYLE
from dqn.tools.sweep import local
from dqn.tools.sweep.plan import Sweep, resolved
from dqn.training import configure
from dqn.training.config import Config
from game.text import read_toml
from tests.helpers import ROOT, TINY

PAGES = "training playing python gymnasium extending research other-libraries proof mazes"
STARTS = {"train.py": ["train"], "play.py": ["play"], "flappy-dqn": []}


@pytest.fixture
def tiny_budgets(monkeypatch, short_evaluations):
    new_config, resumed_config = configure.new_config, configure.resumed_config
    evaluate, walk = Task.evaluate, Walk.run
    record, window = viewer.recording.record, viewer.window.Window.run
    tiny = configure.Whole({**TINY, "network": {}, "frames": 80, "test_frames": 1, "n_step": 2})
    tiny |= {"warmup_frames": 40, "random_frames": 0, "evaluate_every_frames": 80}

    def run_here(jobs, _):
        for job in jobs:
            assert main(job.arguments({})) == 0
            yield job

    for target, name, replacement in (
        (configure, "new_config", lambda *layers, **more: new_config(*layers, tiny, **more)),
        (
            configure,
            "resumed_config",
            lambda old, *layers: resumed_config(old, *layers, {"frames": old.frames + 80}),
        ),
        (Task, "evaluate", lambda task, network, _, *a, **k: evaluate(task, network, 1, *a, **k)),
        (
            Walk,
            "run",
            lambda self, *_, **__: walk(
                self, 50_000 if self.choices.network.centres is not None else 9, 1
            ),
        ),
        (viewer.recording, "record", lambda player, path, _: record(player, path, 0.1)),
        (viewer.window.Window, "run", lambda self, _: window(self, 0.1)),
        (local, "run", run_here),
        (play, "_ages", lambda folder, _: {1: folder, 2: folder}),
    ):
        monkeypatch.setattr(target, name, replacement)
    monkeypatch.setattr("dqn.games.atari.spec.AtariSpec.episode_cap", lambda *_: 9)
    monkeypatch.setitem(STYLE, "savefig.dpi", 20)
    for name in "SDL_VIDEODRIVER", "SDL_AUDIODRIVER":
        monkeypatch.setenv(name, "dummy")


def test_the_examples_run_in_the_order_of_the_pages(tiny_budgets):
    pytest.importorskip("onnxruntime")
    shutil.copytree(ROOT / "examples", "examples")
    Path("my-maze.txt").write_text("S.G")
    ran, variables = 0, {}
    for page in ROOT / "README.md", *(ROOT / f"docs/{name}.md" for name in PAGES.split()):
        for language, code in re.findall(r"```(\w+)\n(.*?)```", page.read_text(), re.DOTALL):
            if file := re.match(r"# (\S+\.(py|toml))\n", code):
                Path(file[1]).write_text(re.sub(r"seeds = .*", "seeds = [1]", code))
            elif language == "python":
                exec(code, variables)
            for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
                words = shlex.split(line, comments=True)
                if words[:2] == ["uv", "run"] and words[2] in STARTS:
                    assert main(STARTS[words[2]] + words[3:]) == ("prove" in words), line
                    ran += 1
    assert ran > 40 and variables["q"].shape == (256, 2)
    for name in "parts", "catch":
        del sys.modules[name]


def test_the_notebook_runs_in_a_kernel_with_a_progress_bar_and_a_clip(monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", 4)
    notebook.cells[
        1
    ].source += (
        f"\nimport functools; frames = 400; dqn.train = functools.partial(dqn.train, **{TINY})"
    )
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": "."}}).execute()
    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert "400/400" in shown and "data:image/gif" in shown and shown.count("image/png") == 2


def test_the_table_of_names_is_the_one_behind_the_suggestions():
    text = (ROOT / "docs/other-libraries.md").read_text().partition("## Our games")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    shown = [(ours, *theirs) for *theirs, ours, _ in [row for row in rows if row][2:]]
    assert shown == [row[:3] for row in names.TABLE]
    known = {key.rpartition(".")[2] for key, _ in Config.leaves()} | {"out"}
    assert {row[0] for row in names.TABLE} | {*names.IN_PAPERS.values()} <= known


@pytest.mark.parametrize("file", [*ROOT.glob("examples/course/*"), *ROOT.glob("benchmarks/*.toml")])
def test_each_sweep_file_gives_variants_that_differ(file):
    sweep = Sweep.parse(read_toml(file))
    recipes = {str(resolved(job.settings, 0).recipe()) for job in sweep.jobs(Path())}
    assert len(recipes) == len(sweep.all_variants()) > 1


def test_every_link_leads_somewhere():
    for page in *ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "checkpoints/README.md":
        for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            if heading:
                titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], (
                    page
                )
