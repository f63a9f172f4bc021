"""Flappy Bird's own figure in a report."""

from dqn.tools.report.figure import Figure, panels, show_picture
from dqn.tools.report.play import Moment
from dqn.tools.viewer.session import Session


def frames(session: Session, moments: list[Moment]) -> Figure:
    caption = "Raw frames from the best agent's play."
    passing = next((moment for moment in moments if moment.point), None)
    flying = moments[max(passing.move - 20, 0) if passing else len(moments) // 2]
    pictures = {"flying": flying.raw}
    if not session.ended:
        caption += " It had not crashed, so for the crash it was kept from flapping."
    while not session.ended:
        session.play(0)
    pictures["crashed"] = session.raw_frame()
    if passing:
        pictures["passing a pipe"] = passing.raw
    else:
        caption += " It passed no pipe in this game."
    drawing, all_axes = panels(len(pictures), 4)
    for axes, (title, picture) in zip(all_axes, pictures.items(), strict=True):
        show_picture(axes, picture, title)
    return Figure("frames", "The game", caption, drawing)
