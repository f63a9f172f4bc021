"""Text in pygame's built-in font."""

import functools

import pygame

INK = "#2b2347"


@functools.cache
def font(size: int) -> pygame.font.Font:
    pygame.font.init()
    pygame.register_quit(font.cache_clear)  # which frees every font
    return pygame.font.Font(None, size)


def write(surface: pygame.Surface, text: str, size: int, colour: str, **anchor: object) -> None:
    """`anchor` places it by an attribute of `pygame.Rect`, such as `topleft=(0, 0)`."""
    image = font(size).render(text, True, colour)
    surface.blit(image, image.get_rect(**anchor))


def outlined(surface: pygame.Surface, text: str, size: int, centre: tuple[int, int]) -> None:
    """White with a dark rim, which can be read on any background."""
    x, y = centre
    for dx in -2, 0, 2:
        for dy in -2, 0, 2:
            write(surface, text, size, INK, center=(x + dx, y + dy))
    write(surface, text, size, "white", center=centre)
