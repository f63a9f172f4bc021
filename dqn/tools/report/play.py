"""The figures that come from watching a run's best agent play."""

import copy
from collections.abc import Iterator
from types import SimpleNamespace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from matplotlib.figure import Figure as Drawing
from torch import Tensor, nn

from dqn.core.machinery.memory import Memory
from dqn.core.network import QNetwork
from dqn.tools.report.figure import WIDTH_INCHES, Figure, Table, label, panels, show_picture
from dqn.tools.report.runs import Run
from dqn.tools.viewer.session import Session
from game.draw import RGB
from preprocess.pipeline import grey
from preprocess.stack import overlaid

FRAMES = 100  # in the figure of max Q
MOST_FRAMES = 160  # of play: enough for the first pipes to arrive


class Moment(NamedTuple):
    move: int
    raw: RGB
    stack: Tensor
    memory: Memory | None
    max_q: float
    point: bool


def figures(run: Run) -> Iterator[Figure]:
    session = Session(run.agent.task, run.config.seed, run.agent.network.policy)
    moments = [_moment(session)]
    while not session.ended and len(moments) < MOST_FRAMES:
        session.play(session.greedy_action)
        moments.append(_moment(session))
    # The agent is never asked to value an episode's last frame.
    played = (moments[:-1] if session.ended else moments)[-FRAMES:]
    yield from run.config.spec.figures(session, moments)
    session.arena.close()
    yield _max_q(played)
    if run.config.observation == "pixels":
        yield _stages(run, played[len(played) * 3 // 4])
        yield _saliency(run, list(_marked(played).values()))


def _moment(session: Session) -> Moment:
    stack, point = session.environment.stacks[0].clone(), bool(session.step.point)
    memory = copy.deepcopy(session.environment.memory)
    return Moment(session.moves, session.raw_frame(), stack, memory, max(session.values), point)


def _marked(played: list[Moment]) -> dict[str, Moment]:
    """The lowest, the middle and the highest value, in order of time."""
    ranked = sorted(played, key=lambda moment: moment.max_q)
    chosen = {moment.move: moment for moment in (ranked[0], ranked[len(ranked) // 2], ranked[-1])}
    return {letter: chosen[move] for letter, move in zip("ABC", sorted(chosen), strict=False)}


def _max_q(played: list[Moment]) -> Figure:
    drawing, marked = Drawing((WIDTH_INCHES, 6)), _marked(played)
    all_axes = drawing.subplot_mosaic([["curve"] * len(marked), [*marked]], height_ratios=[2, 3])
    curve, rows = all_axes["curve"], [(moment.move, moment.max_q) for moment in played]
    curve.plot(*zip(*rows, strict=True))
    curve.margins(y=0.2)
    label(curve, "frame of the game", "max Q")
    for letter, moment in marked.items():
        spot = moment.move, moment.max_q
        curve.plot(*spot, "o", color="C3")
        curve.annotate(letter, spot, (0, 6), textcoords="offset points", ha="center", weight="bold")
        show_picture(all_axes[letter], moment.raw, f"{letter}: {moment.max_q:.2f}")
    caption = f"{len(played)} frames of greedy play, with the lowest, median and highest marked."
    return Figure("max-q", "Max Q during play", caption, drawing, Table(["frame", "max Q"], rows))


def _stages(run: Run, moment: Moment) -> Figure:
    pipeline = run.config.pipeline
    in_grey = grey(pipeline.cropped(moment.raw))
    small = pipeline.model_copy(update={"grey": True}).image(moment.raw)
    stages = {"raw": moment.raw, "grey": in_grey, "{} x {}".format(*small.shape): small}
    if not pipeline.grey:
        stages[f"lit above {pipeline.threshold}"] = pipeline.image(moment.raw)
    stages["the stack"] = overlaid(moment.stack)
    drawing, all_axes = panels(len(stages), 3)
    for axes, (title, picture) in zip(all_axes, stages.items(), strict=True):
        show_picture(axes, picture, title)
    caption = "From a raw frame to the network's input. In the last, older frames are fainter."
    return Figure("preprocessing", "Preprocessing", caption, drawing)


def saliency(network: QNetwork, stack: Tensor, memory: Memory | None = None) -> Tensor:
    """An image: the gradient of the best action's lead by each pixel (Simonyan et al. 2014)."""
    network = copy.deepcopy(network)
    pixels = network.unpack(stack[None]).requires_grad_()
    network.unpack = nn.Identity()
    q = network.policy(SimpleNamespace(stacks=pixels, memory=memory))
    return torch.autograd.grad(q.max() - q.mean(), pixels)[0][0].abs().sum(dim=0)


def _saliency(run: Run, moments: list[Moment]) -> Figure:
    drawing, all_axes = panels(len(moments), 3)
    rows = []
    for axes, letter, moment in zip(all_axes, "ABC", moments, strict=False):
        heat = saliency(run.agent.network, moment.stack, moment.memory).numpy()
        rows += [(letter, *place, heat[place]) for place in np.ndindex(heat.shape)]
        blurred = cv2.GaussianBlur(heat, (0, 0), 1)
        strength = blurred / max(blurred.max(), 1e-30)
        show_picture(axes, overlaid(moment.stack) // 2, letter)
        axes.imshow(strength, cmap="autumn", alpha=strength, vmin=0, vmax=1)
    caption = (
        "The pixels that most sway the choice of action, in the three marked states: the gradient "
        "of the best action's lead, blurred by one pixel. Yellow is the most."
    )
    table = Table(["state", "row", "column", "gradient"], rows)
    return Figure("saliency", "Saliency", caption, drawing, table)
