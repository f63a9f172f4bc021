import itertools
import json
import shlex
import signal
import tomllib
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from dqn import load_agent
from dqn.commands import main
from dqn.games.flappy import choices, drills
from dqn.games.flappy.view import CourseSession
from dqn.games.flappy.walk import Walk, flatten, unflatten, widening_walks
from dqn.task.agent import save_agent
from dqn.task.task import Task
from game.flappy.rules import Flappy
from preprocess.pipeline import PygameFrames
from tests.helpers import metrics, same, ticked, tiny_flags, tiny_trainer

# Two pipes at a time, two gaps, and a ceiling from which the bird can only reach the higher one.
SHRUNKEN = {"screen_width": 100, "ground_y": 130, "start_y": 30, "bird_x": 10, "gap": 75}
SHRUNKEN |= {"gap_tops": [0, 12], "pipe_speed": 12, "pipe_spacing": 108}
SAFE = {**SHRUNKEN, "gap_tops": [0]}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(choices, "BATCH", 64)
    monkeypatch.setattr("dqn.games.flappy.walk.STATES_AT_ONCE", 7)


def player(task, seed=0, flap_bias=0.0):
    network = task.make_network().requires_grad_(False)
    network.initialise(seed)
    network.head.bias[-1] = flap_bias
    return network


def task_of(rules):
    return Task(flappy=rules, network={"hidden_units": 16})


def walked(task, network, tolerance=None, **caps):
    walk = Walk(task, network)
    walk.choices.tolerance = tolerance or walk.choices.tolerance
    list(walk.run(**caps))
    return walk


def brute_force(task, network, tolerance):
    """One state at a time, each with its four whole frames, drawn by pygame and OpenCV.

    It tries every draw at every move. Only its counts take gaps beyond the screen as alike.
    """
    game = Flappy(task.flappy)
    draw = PygameFrames(game.screen, game.sheets, task.pipeline)
    all_draws = [*itertools.product(range(len(game.gap_choices)), repeat=game.draw_count)]
    starts = (game.start(torch.tensor([draws])) for draws in all_draws)
    waiting = [(state, [draw(game.scene(state))] * 4) for state in starts]
    seen, visibly_distinct, crashes = set(), set(), set()
    while waiting:
        state, frames = waiting.pop()
        stack = torch.stack(frames, dim=1)
        if (key := (flatten(state).tobytes(), stack.numpy().tobytes())) in seen:
            continue
        seen.add(key)
        unseen = state.pipe_x + game.half_dx[: game.draw_count] >= game.screen[0]
        key = flatten(state._replace(gap_tops=state.gap_tops * ~unseen)).tobytes(), key[1]
        visibly_distinct.add(key)
        q = network(stack)[0]
        for action in (q >= q.max() - tolerance).nonzero():
            steps = [game.step(state, action, torch.tensor([draws])) for draws in all_draws]
            if any(outcome.terminal for _, outcome in steps):
                crashes.add((key, int(action)))
            alive = {flatten(s).tobytes(): s for s, outcome in steps if not outcome.terminal}
            waiting += [(s, [*frames[1:], draw(game.scene(s))]) for s in alive.values()]
    return len(visibly_distinct), len(crashes)


@pytest.mark.parametrize(("seed", "tolerance"), [(0, None), (1, None), (2, 0.02), (3, 0.02)])
def test_the_walk_agrees_with_brute_force_and_each_crash_replays(seed, tolerance):
    task = task_of(SHRUNKEN)
    network = player(task, seed, flap_bias=0.03)
    walk = walked(task, network, tolerance)
    assert walk.complete and walk.crashes
    crashes = {(move.level, move.place, move.action) for move in walk.crashes}
    assert (walk.states, len(crashes)) == brute_force(task, network, walk.choices.tolerance)
    for crash in walk.crashes[:: max(len(walk.crashes) // 12, 1)]:
        session = CourseSession(walk.course_to(crash), task, 0, network.policy)
        for _ in range(2):  # a restart meets the same pipes
            while not session.ended and session.moves <= crash.level:
                session.play(session.greedy_action)
            assert session.ended and session.moves == crash.level + 1
            session.restart()


def test_the_network_sees_each_distinct_stack_once():
    task, shown = task_of(SHRUNKEN), []
    walk = Walk(task, network := player(task, flap_bias=9))
    network.register_forward_pre_hook(lambda _, args: shown.extend(args[0].numpy()))
    list(walk.run())
    assert len({stack.tobytes() for stack in shown}) == len(shown) < walk.states


def test_the_three_answers(cli, refusal):
    save_agent(Path("up.safetensors"), task_of(SAFE), player(task_of(SAFE), flap_bias=9), 0)
    proved = json.loads(cli("prove", "up.safetensors", "--json"))
    assert (proved["result"], proved["crashes"], proved["course"]) == ("proved", 0, None)
    assert 0 < proved["tolerance"] < 1e-3
    capped = cli("prove", "up.safetensors", "--most-states", proved["states"] - 1, exits_with=1)
    assert capped.startswith("Incomplete") and "roved" not in capped

    Path("crash.toml").write_text("mine")
    watch = cli("prove", "up.safetensors", "--gap-tops", 0, 12, exits_with=1)
    watch = watch.partition("Watch it: ")[2]
    assert 12 in tomllib.loads(Path("crash-2.toml").read_text())["gap_tops"]
    cli(*shlex.split(watch)[3:], "--record=crash.mp4", "--seconds=0.1")
    assert "has a gap at 12" in refusal(
        "play", "up.safetensors", "--course=crash-2.toml", "--record=x.gif"
    )
    Path("empty.toml").touch()
    assert refusal("play", "--course=empty.toml", "--record=x.gif") == "error: gap_tops is missing"
    assert "not flappy" in refusal("prove", "maze")


@pytest.mark.parametrize(("name", "outer"), [("flappy", (100, 170)), ("flappy-hard", (80, 220))])
def test_the_shipped_agents_are_proved(name, outer, cli, request, monkeypatch, device):
    monkeypatch.setattr(choices, "BATCH", 1_024)
    monkeypatch.setattr("dqn.games.flappy.walk.STATES_AT_ONCE", 16_384)
    gaps = () if request.config.getoption("thorough") else ("--gap-tops", *outer)
    result = json.loads(cli("prove", name, *gaps, "--json", "--device", device))
    assert result["result"] == "proved" and result["states"] > 2_000


@pytest.mark.parametrize(
    ("deadly_top", "last_row"), [(0, [0, 1, 3, 4]), (2, [0, 1, 2, 3, 4]), (-1, [0, 1, 2, 3, 4])]
)
def test_training_walks_every_gap_unless_the_outer_ones_crash(deadly_top, last_row, monkeypatch):
    monkeypatch.setattr("dqn.games.flappy.walk.STATES_AT_ONCE", 999)
    monkeypatch.setattr(Flappy, "_hits_pipe", lambda _, state: state.gap_tops[:, 0] == deadly_top)
    task = task_of({**SHRUNKEN, "gap_tops": [3, 0, 2, 4, 1]})
    *_, last = widening_walks(task, player(task, flap_bias=9))
    assert (last.game.gap_choices.tolist(), last.proved) == (last_row, deadly_top < 0)


def test_a_tie_is_followed_both_ways():
    task = task_of(SAFE)
    network = player(task, flap_bias=1e-9)  # it always flaps, and would be safe if that were sure
    network.head.weight.zero_()
    walk = walked(task, network, tolerance=1e-6, most_crashes=1)
    assert walk.crashes and not walk.proved
    assert walked(task, network, tolerance=1e-12).proved


def test_drilled_games_start_before_a_crash_and_are_cut_off(monkeypatch):
    monkeypatch.setattr(drills, "DRILL_MOVES", 3)
    trainer = tiny_trainer(flappy=SHRUNKEN, prove_every_frames=400, games=8, frames_per_update=8)
    walk = walked(trainer.settings, player(trainer.settings, flap_bias=9))
    trainer.start_rules.drills.add(walk)
    starts = {
        row.tobytes() for row in trainer.start_rules.drills.games.numpy()[: drills.STARTS_A_WALK]
    }
    environment = trainer.environment
    for _ in range(4):
        ticked(trainer, 1)
        assert all(row.tobytes() in starts for row in flatten(environment.arena.state)[::4])
        assert torch.equal(environment.frames, environment.observe(environment.source()))
        ticked(trainer, 3)
    assert trainer.replay.last[[3, 7, 11], ::4].all()
    trainer.start_rules.drills.moves_left.fill_(drills.DRILL_MOVES - 4)
    trainer.start_rules.drills.delay.copy_(torch.tensor([-1, 2, 0, 0, 0, 0, 0, 0]))
    actions = [torch.full([8], action) for action in (0, 0, 1, 1, 1)]
    for action in actions:
        trainer.start_rules.drills.adjust_actions(action)
    played = [action[:3].tolist() for action in actions]
    assert played == [[1, 0, 0], [0, 0, 0], [1, 0, 1], [1, 0, 1], [1, 1, 1]]
    assert unflatten(trainer.start_rules.drills.games).clock.max() > 0


@pytest.mark.usefixtures("short_evaluations")
def test_training_stops_once_it_is_proved_and_a_signal_in_a_proof_changes_nothing(cli, monkeypatch):
    rules = [f"--{k.replace('_', '-')}={v}" for k, v in SHRUNKEN.items() if k != "gap_tops"]
    recipe = tiny_flags(frames=8000, replay_frames=2000, learning_rate=2e-3, average_decay=0.9)
    train = (
        "train",
        *recipe,
        *rules,
        "--gap-tops=0",
        "--prove-every-frames=40",
        "--stop-when-solved",
    )
    cli(*train, "--seed=1", "--out=whole")
    proofs = [row["proof/crashes"] for row in metrics("whole") if "proof/crashes" in row]
    assert all(proofs[:-1]) and proofs[-1] == 0 and len(proofs) > 1
    assert walked(load_agent("whole").task, load_agent("whole").network).proved

    with monkeypatch.context() as patch:
        patch.setattr(
            Walk, "run", lambda *_, **__: iter([signal.raise_signal(signal.SIGTERM) or 0])
        )
        assert main([*train, "--seed=1", "--out=broken"]) == 128 + signal.SIGTERM
    cli("train", "--resume=broken")
    assert same(*(load_file(f"{run}/state.safetensors") for run in ("whole", "broken")))
    assert metrics("whole") == metrics("broken")
