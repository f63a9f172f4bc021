"""The panel beside the game: the Q-values, and what the network sees."""

import pygame

from dqn.tools.viewer.lettering import write
from dqn.tools.viewer.session import Session
from dqn.tools.viewer.view import View
from preprocess.stack import overlaid

WIDTH, HEIGHT = 288, 512
LEFT, RIGHT = 24, 264
BACKGROUND, TRACK, DIM, BRIGHT, CHOSEN = "#1c1830", "#2f2950", "#9c95c4", "#f6f3ff", "#ffc83d"
MOST_BARS = 6
CONTROLS = "P pause   N step   F faster   R restart"


def draw_panel(surface: pygame.Surface, view: View, status: str, controls: bool) -> None:
    session = view.session
    surface.fill(BACKGROUND)
    write(surface, f"Game {session.episodes}", 24, BRIGHT, topleft=(LEFT, 18))
    write(surface, view.tally(), 24, BRIGHT, topright=(RIGHT, 18))
    if session.task.observation == "pixels":
        write(surface, "What the network sees", 20, DIM, topleft=(LEFT, 56))
        _draw_stack(surface, session, top=76)
    else:
        write(surface, view.observation(), 28, BRIGHT, center=(WIDTH // 2, 196))
    if session.shows_values:
        write(surface, "Q-values", 20, DIM, topleft=(LEFT, 334))
        _draw_values(surface, session, top=354)
    write(surface, status, 20, CHOSEN, topright=(RIGHT, 334))
    if controls:
        write(surface, CONTROLS, 19, DIM, center=(WIDTH // 2, HEIGHT - 20))


def _draw_stack(surface: pygame.Surface, session: Session, top: int) -> None:
    grey = overlaid(session.environment.stacks[0])
    image = pygame.image.frombytes(grey.repeat(3).tobytes(), grey.shape, "RGB")
    area = surface.blit(pygame.transform.scale(image, (RIGHT - LEFT,) * 2), (LEFT, top))
    pygame.draw.rect(surface, TRACK, area.inflate(4, 4), width=2)


def _draw_values(surface: pygame.Surface, session: Session, top: int) -> None:
    """The better action has the longer bar. The scale spans 0 and every value seen so far."""
    ranked = sorted(range(len(session.values)), key=session.values.__getitem__, reverse=True)
    shown = sorted(ranked[:MOST_BARS])
    row_height, (low, high) = 120 // max(len(shown), 3), session.value_range
    for row, action in enumerate(shown):
        name, value = session.task.actions[action].removeprefix("action_"), session.values[action]
        colour = CHOSEN if action == session.greedy_action else DIM
        track = pygame.Rect(LEFT + 52, top + row * row_height, 128, row_height - 12)
        pygame.draw.rect(surface, TRACK, track, border_radius=4)
        length = round(track.width * (value - low) / (high - low))
        pygame.draw.rect(surface, colour, (*track.topleft, length, track.height), 0, 4)
        write(surface, name, 22, colour, midleft=(LEFT, track.centery))
        write(surface, f"{value:.3f}"[:6], 22, colour, midright=(RIGHT, track.centery))
