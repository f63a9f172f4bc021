"""Draws every file in sprites/. Run `python -m assets.make_sprites` after changing the art.

Nothing is antialiased, since alpha must be all or nothing. A sheet holds its images side by side.
"""

import random

from PIL import Image, ImageDraw

from assets import FOLDER

INK = "#2b2347"
CLEAR = (0, 0, 0, 0)


def canvas(width: int, height: int) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (width, height), CLEAR)
    return image, ImageDraw.Draw(image)


def bird(wing_tip_y: int) -> Image.Image:
    """A coral finch. The wing stays inside the outline, so all three images collide alike."""
    image, pen = canvas(34, 24)
    pen.polygon([(0, 4), (7, 7), (7, 16), (0, 12)], "#c93f55", INK)  # tail
    pen.ellipse((1, 0, 30, 23), "#ff6b5e")
    pen.chord((1, 0, 30, 23), 5, 125, "#ffe3c2")  # breast
    pen.arc((5, 2, 26, 20), 215, 275, "#ffab91", 2)
    pen.ellipse((1, 0, 30, 23), outline=INK)
    pen.polygon([(26, 9), (33, 12), (26, 16)], "#ffc83d", INK)  # beak
    pen.ellipse((18, 4, 25, 11), "white", INK)
    pen.rectangle((22, 6, 23, 9), INK)
    wing = [
        (16, 10),
        (17, 13),
        (15, 15),
        (9, wing_tip_y + 3),
        (6, wing_tip_y),
        (10, wing_tip_y - 2),
    ]
    pen.polygon(wing, "#c93f55", INK)
    return image


def lower_pipe() -> Image.Image:
    image, pen = canvas(52, 404)
    shades = ["#2fa39a", "#62d6c0", "#a8f0dc", "#62d6c0", *["#3dbbaa"] * 4, "#2fa39a", "#23807f"]
    for left, top, right, bottom in (2, 23, 49, 404), (0, 0, 51, 23):
        for x in range(left, right):
            pen.line((x, top, x, bottom), shades[(x - left) * len(shades) // (right - left)])
        pen.rectangle((left, top, right, bottom), outline=INK, width=2)
    pen.rectangle((4, 25, 47, 27), "#23807f")
    for x in range(8, 48, 11):
        pen.rectangle((x, 10, x + 2, 12), "#1c5f68")  # rivets
    return image


def ground() -> Image.Image:
    """Repeats every 36 pixels."""
    image, pen = canvas(324, 108)
    for top, colour in (0, "#b9825a"), (52, "#a8714f"), (84, "#966046"):
        pen.rectangle((0, top, 324, 108), colour)
    for x in range(0, 324, 18):
        pen.ellipse((x, 5, x + 17, 22), "#8a5a41")
        pen.ellipse((x, 1, x + 17, 18), "#6cbf54")
    pen.rectangle((0, 0, 324, 8), "#8fdb66")
    pen.rectangle((0, 0, 324, 1), INK)
    for x in range(0, 324, 36):
        for dx, y in (4, 32), (23, 42), (11, 64), (26, 92):
            pen.ellipse((x + dx, y, x + dx + 5, y + 3), "#d3a276")
    return image


def sky() -> Image.Image:
    image, pen = canvas(288, 404)
    for band in range(16):
        pen.rectangle((0, band * 22, 288, 404), (104 + band * 9, 178 + band * 3, 236 - band * 2))
    pen.ellipse((196, 262, 256, 322), "#fff4cf")
    for x, y in (18, 70), (176, 132), (70, 214):
        pen.rounded_rectangle((x, y, x + 78, y + 16), 8, "#f6fbff")
        pen.ellipse((x + 12, y - 12, x + 42, y + 14), "#f6fbff")
        pen.ellipse((x + 34, y - 6, x + 60, y + 14), "#f6fbff")
    rng = random.Random(3)
    for top, colour in (305, "#b5c4d6"), (340, "#9bc2b0"), (372, "#7fb58f"):
        for x in range(-70, 288, 75):
            pen.ellipse((x, top + rng.randint(-10, 16), x + 150, top + 170), colour)
    return image


def maze_wall() -> Image.Image:
    image, pen = canvas(40, 40)
    pen.rectangle((0, 0, 39, 39), "#3b3566")
    for x, y in (0, 0), (-20, 20), (20, 20):
        pen.rounded_rectangle((x + 1, y + 1, x + 38, y + 18), 3, "#575091")
        pen.line((x + 4, y + 2, x + 35, y + 2), "#7069b0", 2)
    return image


# Binarising leaves only outlines, so these differ in shape: a cross, a ring and a disc.
def maze_trap() -> Image.Image:
    image, pen = canvas(40, 40)
    for colour, width, end in ("#8c1f3a", 9, 4), ("#ff4d63", 5, 6):
        pen.line((end, end, 39 - end, 39 - end), colour, width)
        pen.line((end, 39 - end, 39 - end, end), colour, width)
    return image


def maze_treasure() -> Image.Image:
    image, pen = canvas(40, 40)
    pen.ellipse((0, 0, 39, 39), "#ffc83d", "#9c6210", 2)
    pen.arc((4, 4, 35, 35), 190, 260, "#fff4cf", 3)
    pen.ellipse((9, 9, 30, 30), "#9c6210")
    pen.ellipse((11, 11, 28, 28), CLEAR)
    return image


def maze_player() -> Image.Image:
    image, pen = canvas(40, 40)
    pen.ellipse((6, 6, 34, 34), "#ff6b5e", INK, 2)
    for x in 12, 21:
        pen.ellipse((x, 13, x + 7, 21), "white")
        pen.rectangle((x + 3, 16, x + 5, 19), INK)
    pen.polygon([(16, 23), (24, 23), (20, 29)], "#ffc83d", INK)
    return image


def save(name: str, *images: Image.Image) -> None:
    width, height = images[0].size
    sheet, _ = canvas(width * len(images), height)
    for index, image in enumerate(images):
        sheet.paste(image, (index * width, 0))
    sheet.save(FOLDER / "sprites" / f"{name}.png", optimize=True)


if __name__ == "__main__":
    save("bird", bird(7), bird(12), bird(16))
    save("pipe", lower_pipe().transpose(Image.Transpose.FLIP_TOP_BOTTOM), lower_pipe())
    save("ground", ground())
    save("sky", sky())
    save("maze-tiles", canvas(40, 40)[0], maze_wall(), maze_trap(), maze_treasure())
    save("maze-player", maze_player())
