"""Where the text and the fields are in a picture of a screen.

A screen is flat colour and sharp marks, so this needs no model: it takes a few hundredths of a
second where a text detector takes one, and it cuts the same screen the same way every time.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

Pixels = Any
"""An array of rows of blue, green and red."""

_INK = 56  # how far from its surroundings a mark must be, of 255; JPEG's noise stays below
_EDGE = 18  # the same for the pale border of a field


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, other: "Box") -> bool:
        x, y = other.centre
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def level_with(self, other: "Box") -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared >= min(self.height, other.height) / 2

    def grown(self, x: int, y: int) -> "Box":
        return Box(max(self.left - x, 0), max(self.top - y, 0), self.right + x, self.bottom + y)

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def of(self, pixels: Pixels) -> Pixels:
        return pixels[self.top : self.bottom, self.left : self.right]

    @classmethod
    def around(cls, boxes: Sequence["Box"]) -> Self:
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))


def decode(image: bytes) -> Pixels:
    return cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR)


def _parts(mask: Pixels, connectivity: int = 8) -> tuple[Pixels, list[tuple[Box, int]]]:
    """Each connected part's box and area. Part n has the number n + 1 in the array."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=connectivity)
    return numbers, [(Box(x, y, x + w, y + h), area) for x, y, w, h, area in stats[1:].tolist()]


def _runs(mask: Pixels, width: int, height: int) -> Pixels:
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((height | 1, width | 1), np.uint8))


class Picture:
    def __init__(self, pixels: Pixels) -> None:
        self.pixels = pixels
        self.gray: Pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
        self.box = Box(0, 0, pixels.shape[1], pixels.shape[0])

    @cached_property
    def _marks(self) -> Pixels:
        stands_out = cv2.absdiff(self.gray, cv2.medianBlur(self.gray, 25)) > _INK
        # So do the corners of a coloured button, but they belong to a wide flat area.
        numbers, parts = self._flats
        is_wide = np.zeros(len(parts) + 1, np.uint8)
        is_wide[numbers[_runs((numbers > 0).astype(np.uint8), 7, 7) > 0]] = 1
        paper = cv2.dilate(is_wide[numbers], np.ones((3, 3), np.uint8))
        return (stands_out & (paper == 0)).astype(np.uint8)

    @cached_property
    def unit(self) -> int:
        """The height of a usual letter. Every length is a multiple of it, whatever the scaling."""
        heights = [box.height for box, _ in _parts(self._marks)[1] if 5 <= box.height <= 40]
        return max(7, int(np.median(heights))) if heights else 9

    def _letters(self) -> list[Box]:
        unit, marks = self.unit, self._marks.copy()
        numbers, parts = _parts(marks)
        for number, (box, area) in enumerate(parts, 1):
            if (
                box.height >= 2 * unit
                and box.width >= 3 * unit
                and area < box.width * box.height / 4
            ):
                mine = box.of(numbers) == number
                if not mine[unit * 2 // 3 : -unit * 2 // 3, unit:-unit].any():
                    box.of(marks)[mine] = 0  # the outline of a button or field
        marks &= ~(_runs(marks, 7 * unit, 1) | _runs(marks, 1, int(3.6 * unit)))
        return [box for box, _ in _parts(marks)[1] if box.height <= 5 * unit]

    def writing(self) -> list[Box]:
        """Runs of letters with no more than a space between them."""
        unit = self.unit
        letters = self._letters()
        joined = np.zeros_like(self._marks)
        for box in letters:
            if box.height >= unit * 0.55:
                # Only a band through the middle joins up, so that close lines stay apart.
                reach, trim = round(max(box.height, unit) * 0.5), box.height // 4
                Box(box.left, box.top + trim, box.right, box.bottom - trim).grown(reach, 0).of(
                    joined
                )[:] = 1
        numbers, bands = _parts(joined)
        members: list[list[Box]] = [[] for _ in bands]
        for box in letters:
            x, y = map(int, box.centre)
            # Dots, commas and accents lie above or below their band, and hyphens beside it.
            around = Box(x, y, x + 1, y + 1).grown(unit // 2, unit * 3 // 4)
            column = around.of(numbers).max(axis=1)
            nearby = np.flatnonzero(column)
            if len(nearby):
                nearest = nearby[np.abs(nearby - min(y, unit * 3 // 4)).argmin()]
                members[column[nearest] - 1].append(box)
        boxes: list[Box] = []
        for box in sorted(Box.around(group) for group in members if group):
            before = [b for b in boxes if box.left - b.right <= unit and b.level_with(box)]
            boxes = [b for b in boxes if b not in before] + [Box.around([*before, box])]
        # Half a letter can be read as any letter.
        return [b for b in boxes if b.top > 0 and b.bottom < self.box.bottom and b.width > 1]

    def cut_out(self, box: Box) -> Pixels:
        """Writing as dark on white with a margin, free of its neighbours and of any border."""
        gray = box.grown(1, 1).of(self.gray)
        paper = int(np.median(box.grown(3, 3).of(self.gray)))
        dark = paper - int(gray.min()) >= int(gray.max()) - paper
        ink = (paper - gray.astype(np.int16)) * (1 if dark else -1)
        clean = (255 - ink.clip(0) * (255 / max(int(ink.max()), 1))).astype(np.uint8)
        margin = max(box.height // 5, 2)
        return np.pad(clean, ((margin, margin), (margin * 2, margin * 2)), constant_values=255)

    @cached_property
    def _edges(self) -> Pixels:
        return cv2.morphologyEx(self.gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _EDGE

    @cached_property
    def _flats(self) -> tuple[Pixels, list[tuple[Box, int]]]:
        return _parts((~self._edges).astype(np.uint8), 4)

    @cached_property
    def panels(self) -> list[Box]:
        """The insides of fields and buttons: flat rectangles with an edge all round."""
        return [
            box
            for box, area in self._flats[1]
            if box.height >= self.unit * 1.3
            and box.width >= self.unit * 2
            and area >= box.width * box.height * 0.4
        ]

    def tick_box(self, caption: Box) -> tuple[Box, bool] | None:
        """The checkbox or radio button before a caption, and whether it is ticked."""
        unit = self.unit
        area = Box(caption.left, caption.top, caption.left, caption.bottom).grown(5 * unit, unit)
        area = area._replace(right=caption.left - 1)
        parts = _parts(area.of(self._edges).astype(np.uint8))[1] if area.width > 0 else []
        squares = [b for b, _ in parts if b.height >= unit and abs(b.width - b.height) <= unit / 3]
        if not squares:
            return None
        box = max(squares, key=lambda box: box.right).moved(area.left, area.top)
        inside = box.grown(-box.width // 3, -box.height // 3).of(self.gray).astype(int)
        return box, bool(np.abs(inside - np.median(area.of(self.gray))).max() > _INK)

    def icons(self, icon: Pixels) -> list[Box]:
        """Where a picture occurs, at whichever scale fits it best."""
        gray = cv2.cvtColor(icon, cv2.COLOR_BGR2GRAY)
        best: tuple[float, list[Box]] = (0.88, [])
        for scale in (1, 1.25, 1.5, 1.75, 2, 0.5, 2 / 3, 0.8):
            sized = cv2.resize(gray, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            height, width = sized.shape
            if min(height, width) < 8 or height > self.box.height or width > self.box.width:
                continue
            likeness = cv2.matchTemplate(self.gray, sized, cv2.TM_CCOEFF_NORMED)
            if (top := float(likeness.max())) > best[0]:
                spots = _parts((likeness >= max(top - 0.05, 0.88)).astype(np.uint8))[1]
                best = top, [Box(b.left, b.top, b.left + width, b.top + height) for b, _ in spots]
        return best[1]

    def inside(self, field: Box, *, without_caret: bool) -> "Picture":
        """A field's content, without a spelling checker's red lines and, if asked, its caret."""
        pixels = field.of(self.pixels).copy()
        paper = np.median(pixels[::4, ::4], axis=(0, 1))
        blue, green, red = (pixels[..., n].astype(np.int16) for n in range(3))
        wavy = (red - green > 25) & (red - blue > 25) & (red > 215)
        pixels[wavy] = paper
        if without_caret:
            ink = np.abs(pixels.astype(np.int16) - paper).max(axis=2) > 2 * _INK
            pixels[_runs(ink.astype(np.uint8), 1, int(1.6 * self.unit)) > 0] = paper
        content = Picture(pixels)
        content.unit = self.unit
        return content
