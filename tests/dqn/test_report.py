import csv
import json
import math
import re
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image

from dqn import load_agent
from dqn.evaluation.values import compare
from dqn.report import play
from dqn.report.figure import STYLE, Table
from dqn.report.page import write_csv
from dqn.report.runs import find_runs, grouped
from dqn.report.statistics import estimate
from game.arena import Step
from preprocess.bits import images_of
from tests.helpers import ROOT, metrics, tiny_flags

pytestmark = pytest.mark.usefixtures("short_evaluations")
LOGGED = {"skill", "cost", "reward-and-q", "first-layer", "max-q"}


@pytest.fixture(autouse=True)
def small_pictures(monkeypatch):
    monkeypatch.setitem(STYLE, "savefig.dpi", 30)


def table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def figures_in(folder):
    names = {path.stem for path in Path(folder).glob("*.png")}
    for name in names:
        assert Path(folder, f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert Image.open(Path(folder, f"{name}.png")).convert("L").getextrema()[0] < 200
    return names


def test_a_runs_page_stands_alone_and_holds_its_own_numbers(cli):
    run = Path("<b>=1+1")
    cli("train", *tiny_flags(), "--out", run)
    cli("report", run)
    assert figures_in(run / "report") == LOGGED | {"frames", "preprocessing", "saliency"}
    page = (run / "report/report.html").read_text()
    assert "<h1>&lt;b&gt;=1+1</h1>" in page and "<b>" not in page
    assert set(re.findall(r'src="(.{14})', page)) == {"data:image/png"}
    assert all((run / "report" / link).exists() for link in re.findall('href="(.*?)"', page))

    costs = [(int(row["frames"]), float(row["cost"])) for row in table(run / "report/cost.csv")]
    assert costs == [(row["frames"], row["train/cost"]) for row in metrics(run)[1:]]
    (summary,) = table(run / "report/summary.csv")
    test = json.loads((run / "test.json").read_text())
    assert (summary["variant"], int(summary["crashes"])) == (run.name, test["results"]["crashes"])
    last = [row for row in table(run / "report/first-layer.csv") if row["tensor"] == "weight"][-1]
    weights = load_agent(run).network.features.conv1.weight
    assert float(last["percentile 84"]) == pytest.approx(weights.quantile(0.84).item(), abs=0.01)


@pytest.mark.parametrize(
    ("flags", "pictures"),
    [
        (["--maze=room"], {"maze", "preprocessing", "saliency"}),
        (["--maze=room", "--observation=coordinates"], {"maze"}),
        (["--game=gym:tests.toy_game:Doors-v0", "--grey"], {"preprocessing", "saliency"}),
    ],
)
def test_other_games_get_the_figures_that_fit_them(flags, pictures, cli):
    cli("train", *tiny_flags(), *flags, "--out=run")
    cli("report", "run")
    assert figures_in("run/report") == LOGGED | pictures


def test_a_stored_run_without_a_test_or_events_is_reported_and_left_alone(cli):
    shutil.copytree(ROOT / "tests/stored/version-1/flappy", "old")
    before = sorted(Path("old").iterdir())
    cli("report", "old", "--out=pages")
    assert "has not finished" in Path("pages/report.html").read_text()
    assert sorted(Path("old").iterdir()) == before


def test_runs_that_differ_only_in_their_seed_are_compared_as_one(cli, refusal):
    runs = {"=a$^$": ["--seed=1"], "b": ["--seed=2"], "_double": ["--seed=1", "--double"]}
    for name, flags in runs.items():
        cli("train", *tiny_flags(), *flags, "--out", f"all/{name}")
    cli("report", "all")
    assert figures_in("all/report") == {"scores", "skill", "max-q", "overestimation"}
    summary = {row["variant"]: int(row["runs"]) for row in table("all/report/summary.csv")}
    assert summary == {"'=a$^$, b": 2, "_double": 1}
    assert {row["against"] for row in table("all/report/skill.csv")} == {"frames", "seconds"}

    shutil.copytree("all/b", "copy/b")  # the same seed again is no new evidence
    assert len(grouped(find_runs([Path("all/b"), Path("copy/b"), Path("all/b")]))) == 2
    cli("train", *tiny_flags(), "--maze=room", "--out=maze")
    assert "different games" in refusal("report", "all", "maze")
    assert "not the folder of" in refusal("report", "nowhere")
    Path("mine").mkdir()
    Path("mine/cost.png").write_text("mine")
    assert "choose another --out" in refusal("report", "all", "--out=mine")


def test_text_that_a_spreadsheet_would_run_is_marked_and_numbers_are_not():
    write_csv(Path("t.csv"), Table(["=h"], [["+1", " @x", "-y", -1.5, math.nan, "a,b"]]))
    assert Path("t.csv").read_text() == "'=h\n'+1,' @x,'-y,-1.5,,\"a,b\"\n"


def test_the_interquartile_mean_and_its_interval():
    value, low, high = estimate([1000, 1, 2, 3, 4, 5, 6, -50])
    assert value == (2 + 3 + 4 + 5) / 4 and low < value < high
    assert [*estimate([7, 7, 7])] == [7, 7, 7]
    assert math.isnan(estimate([7]).low)
    samples = torch.randn(12, 300, generator=torch.Generator().manual_seed(0))
    _, low, high = estimate(samples)
    assert 0.88 < ((low < 0) & (high > 0)).mean() < 0.99


def test_values_against_returns_worked_by_hand():
    # One game dies on its second move. Another runs out of time there, so its return is unknown.
    reward = torch.tensor([[0.0, 0.0], [2.0, 5.0], [-4.0, 5.0], [0.0, 0.0]])
    last = torch.tensor([[0, 0], [0, 0], [1, 1], [0, 0]]).bool()
    terminal = last & torch.tensor([True, False])
    max_q = torch.tensor([[1.0, 90.0], [3.0, 90.0], [70.0, 90.0], [70.0, 90.0]])
    values = compare(max_q, Step(reward, None, terminal, last, None), 0.5, starts=4)
    assert values == ((1 + 3) / 2, ((2 + 0.5 * -4) + -4) / 2)


def test_saliency_is_the_slope_of_the_best_actions_lead():
    network = load_agent().network.double()
    stack = torch.randint(256, (4, 80, 10), generator=torch.Generator().manual_seed(0)).byte()
    heat = play.saliency(network, stack)
    row, column = divmod(int(heat.argmax()), 80)
    nudged = (images_of(stack) / 255).double().repeat(5, 1, 1, 1)
    nudged[range(1, 5), range(4), row, column] += 1e-7
    network.features.unpack = torch.nn.Identity()
    leads = network(nudged).diff().abs() / 2
    assert ((leads[1:] - leads[0]).abs().sum() / 1e-7).item() == pytest.approx(
        heat.max().item(), rel=1e-3
    )
