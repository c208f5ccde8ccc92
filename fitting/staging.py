"""Stages training pictures in PyTorch: a portrait, turned and lit, before clutter and behind drawn occluders.

A *place* is a complex tensor that gives, for each pixel of a picture, its x + iy in the face's own pixels.
"""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from faceocc_stream.faces import PROFILE_NOSE, PROFILE_ZOOM, TEMPLATE, Floats, Image, compose, crop, grey, similarity
from fitting import occluders
from fitting.camera import Dice, blur, luma, mean_over
from fitting.occluders import MARGIN, SIDE
from fitting.portraits import FRONTAL, Portrait

MIDDLE = complex(55.5, 55.5)
LEAF = (-0.5, 0.15, -0.25)
"""The logarithms of a plant's blue, green and red, against its brightness."""
TURNED_SHARE = 0.25
"""Of the heads that are drawn: those that are turned in their own photo."""


def grid(side: int) -> Tensor:
    steps = torch.arange(float(side))
    return torch.complex(steps.expand(side, side), steps[:, None].expand(side, side))[None, None]


def oval(place: Tensor, across: Tensor | float = 41, down: Tensor | float = 50, level: float = 64) -> Tensor:
    """Under 1 inside an upright ellipse about the face."""
    return torch.hypot((place.real - 55.5) / across, (place.imag - level) / down)


def _bump(place: Tensor, x: Tensor | float, y: Tensor | float, across: float, down: float) -> Tensor:
    return torch.exp(-(((place.real - x) / across) ** 2 + ((place.imag - y) / down) ** 2) / 2)


def _parallax(place: Tensor, turn: Tensor) -> Tensor:
    """How far each point has moved when a head of the usual shape turns. The imaginary part of `turn` lowers it."""
    head = 30 * _bump(place, 55.5 + 22 * turn.real, 66 + 22 * turn.imag, 30, 55)
    return turn * (head + 15 * _bump(place, 55.5 + 40 * turn.real, 72 + 40 * turn.imag, 10, 13))


def turned(place: Tensor, turn: Tensor) -> tuple[Tensor, Tensor]:
    """The place in a frontal photo that shows an aligned head after `turn`, and the turn that `fit_face` would find."""
    template = torch.tensor(TEMPLATE @ (1, 1j), dtype=torch.complex64).view(1, 1, 1, 5)
    narrow = torch.cos(turn.real)
    marks = template
    for _ in range(10):
        marks = template + _parallax(marks, turn)
    marks = torch.complex(marks.real * narrow, marks.imag)
    centred = template - template.mean()
    spin = (centred.conj() * marks).sum(-1, keepdim=True) / centred.abs().square().sum()
    shift = marks.mean(-1, keepdim=True) - spin * template.mean()
    across = ((marks - shift) / spin).real
    found = (across[..., 2:3] - (across.sum(-1, keepdim=True) - across[..., 2:3]) / 4) / PROFILE_NOSE
    nose = template[..., 2:3]
    place = spin * (nose + (place - nose) * (1 + PROFILE_ZOOM * found**2)) + shift
    place = torch.complex(place.real / narrow, place.imag)
    return place - _parallax(place, turn), found


def sample(pictures: Tensor, place: Tensor, padding: str = "reflection") -> Tensor:
    """What pictures with a face's scale, and the face in their middle, show at `place`."""
    where = torch.view_as_real((place[:, 0] - MIDDLE) / (SIDE / 2))
    return functional.grid_sample(pictures.float(), where, padding_mode=padding, align_corners=False)


def mirrored(place: Tensor, sign: Tensor) -> Tensor:
    return torch.complex(55.5 + sign * (place.real - 55.5), place.imag)


def _draw(count: int, photos: list[Image]) -> list[Floats]:
    rng, half = np.random.default_rng(0), SIDE // 2
    shapes = (
        [drawers[rng.integers(len(drawers))](rng) for _ in range(count)]
        for drawers in (occluders.LOOSE, occluders.WORN, [occluders.clear_glasses])
    )
    sizes = rng.choice([half, SIDE], count)
    materials = [cv2.resize(occluders.material(rng, size, photos), (SIDE, SIDE)) for size in sizes]
    backgrounds = [occluders.clutter(rng, half, photos) for _ in range(count)]
    return [*map(np.array, shapes), np.array(materials, np.float16), np.array(backgrounds, np.float16)]


class Stage:
    """Holds `variety` heads, occluders, materials and backgrounds, at the locator's half resolution."""

    def __init__(self, portraits: list[Portrait], *, variety: int = 4000) -> None:
        wide = similarity(1, -MARGIN * (1 + 1j))
        heads = np.array([crop(one.photo, compose(one.warp, wide), SIDE) for one in portraits])
        self._portraits = torch.tensor(heads).permute(0, 3, 1, 2).contiguous()
        self._portrait_turns = torch.tensor([one.turn for one in portraits])
        side_on = (self._portrait_turns.abs() > FRONTAL).float()
        photos_each = torch.tensor([sum(other.person == one.person for other in portraits) for one in portraits])
        frontal = (1 - side_on) / photos_each.sqrt()
        self._odds = TURNED_SHARE * side_on / side_on.sum() + (1 - TURNED_SHARE) * frontal / frontal.sum()
        self._frontal = frontal
        batches = [self._new_heads(Dice(50)) for _ in range(variety // 50)]
        self._heads, self._turns = map(torch.cat, zip(*batches, strict=True))
        banks = (torch.tensor(bank)[:, None].float() for bank in _draw(variety, [grey(one.photo) for one in portraits]))
        halved = (functional.adaptive_avg_pool2d(bank, SIDE // 2) for bank in banks)
        self._loose, self._worn, self._frames, self._materials, self._backgrounds = halved

    def heads(self, dice: Dice) -> tuple[Tensor, Tensor]:
        """Heads for `sample`, and their turns."""
        picks = torch.randint(len(self._heads), (dice.count,))
        return self._heads[picks], self._turns[picks]

    def _new_heads(self, dice: Dice) -> tuple[Tensor, Tensor]:
        """Portraits and their turns. Most frontal ones are of new people: blends of two, bent out of shape."""
        first, second = (torch.multinomial(odds, dice.count, True) for odds in (self._odds, self._frontal))
        turn, sign = self._portrait_turns[first].view(-1, 1, 1, 1), dice.sign()
        place = grid(SIDE) - MARGIN * (1 + 1j)
        bend = dice.field(7, SIDE, 2) * dice.uniform(0, 2)
        pinned = sum(_bump(place, x, y, 9, 9) for x, y in TEMPLATE.tolist()).clamp(max=1)
        place = place + torch.complex(bend[:, :1], bend[:, 1:]) * (1 - pinned)
        one = sample(self._portraits[first], mirrored(place, sign))
        other = sample(self._portraits[second], mirrored(place, dice.sign()))
        wide = torch.full_like(turn, 10)
        other = other * (blur(one, wide) + 8) / (blur(other, wide) + 8)  # in the first one's skin and light
        alike = (sign * turn).abs() + self._portrait_turns[second].view(-1, 1, 1, 1).abs() < FRONTAL
        share = torch.sigmoid(4 * dice.field(6, SIDE)) * torch.sigmoid(12 * (0.85 - oval(place)))
        blend = torch.lerp(one, other, share * dice.chance(0.6) * alike).clamp(0, 255)
        return functional.avg_pool2d(blend, 2).byte(), sign * turn

    def turns(self, own: Tensor, dice: Dice) -> Tensor:
        """Random turns for `turned`, and none for heads that are turned already."""
        turn = torch.complex(dice.normal(0.26).clamp(-0.55, 0.55), (0.04 + dice.normal(0.13)).clamp(-0.3, 0.35))
        return turn * dice.chance(0.7) * (own.abs() < FRONTAL)

    def lit(self, heads: Tensor, place: Tensor, harm: Tensor, dice: Dice) -> Tensor:
        """Heads under another light, from a glare to deep shade. With no `harm` they stay as they are."""
        radius, side = oval(place), heads.shape[-1]
        face, offset = (radius < 1).float(), (place - MIDDLE) / 40
        shade = dice.normal(0.35) * torch.tanh(dice.spread(0.7, 5) * (offset.real + dice.normal(0.3)))
        shade = shade + dice.normal(0.2) * offset.imag.clamp(-2, 2) + dice.field(6, side) * dice.uniform(0, 0.15)
        shade = shade + dice.chance(0.25) * dice.uniform(0, 1) * torch.sigmoid(8 * (radius - 0.95))  # from behind
        tone = (heads / 255 + 1e-3) ** (dice.spread(0.55, 1.3) ** harm) * torch.exp(
            harm * (shade + dice.normal(0.1, 3))
        )
        level = torch.lerp(mean_over(luma(heads), face), dice.spread(18, 190), harm)
        tone = tone * level / (mean_over(luma(tone), face) + 1e-3)
        return torch.lerp(tone, level.expand_as(tone), harm * dice.chance(0.5) * dice.uniform(0, 0.6)).clamp(0, 255)

    def _tinted(self, shades: Tensor, dice: Dice) -> Tensor:
        """Grey pictures in colour. Like shades get like colours, as the parts of one thing have."""
        waves = torch.sin(shades * dice.normal(0.04, 3) + dice.uniform(0, 6.3, 3)) * dice.spread(0.01, 0.3)
        tint = (dice.normal(1, 3) * dice.spread(0.06, 0.6) + waves) * dice.chance(0.8)
        tint = torch.lerp(tint, torch.tensor(LEAF).view(3, 1, 1) * dice.uniform(0.4, 1.4) + tint / 3, dice.chance(0.15))
        return (shades.clamp(2, 255) * torch.exp(tint)).clamp(0, 255)

    def _pick(self, bank: Tensor, dice: Dice) -> Tensor:
        return bank[torch.randint(len(bank), (dice.count,))]

    def background(self, place: Tensor, dice: Dice) -> Tensor:
        place = mirrored(MIDDLE + (place - MIDDLE) * dice.spread(0.5, 1.5), dice.sign()) + dice.point(20)
        shades = sample(self._pick(self._backgrounds, dice), place)
        level = dice.spread(25, 200)
        return self._tinted(level + (shades - 128) * level / 128 * dice.spread(0.3, 1.2), dice)

    def cut_out(self, place: Tensor, dice: Dice) -> Tensor:
        """Where a head and its neck cover the background."""
        across = dice.uniform(46, 75)
        head = torch.sigmoid((1 - oval(place, across, dice.uniform(62, 90), 54)) * dice.spread(10, 60))
        return torch.maximum(head, torch.sigmoid(30 * (1 - oval(place, 2 * across, 70, 190))))

    def shape(self, dice: Dice, *, worn: bool) -> Tensor:
        """Occluders, for `sample`."""
        return self._pick(self._worn if worn else self._loose, dice) / 255

    def bespectacled(self, heads: Tensor, source: Tensor, dice: Dice) -> Tensor:
        """A fifth of the heads in clear glasses, mostly dark-framed, with a little glare."""
        frame = sample(self._pick(self._frames, dice) / 255, source + dice.point(1), "border") * dice.chance(0.2)
        glare = (blur(frame, dice.uniform(2, 4)) * dice.field(12, heads.shape[-1]) * dice.uniform(0, 1)).clamp(0, 0.5)
        tone = dice.spread(8, 220) * torch.exp(dice.normal(0.15, 3))
        return torch.lerp(heads + glare * (255 - heads), tone.clamp(max=255), frame * dice.uniform(0.6, 1))

    def printed(self, surface: Tensor, dice: Dice) -> Tensor:
        """A third of the surfaces with a pattern in other colours, and all of them rounded by some shade."""
        side, chosen = surface.shape[-1], dice.chance(0.33)
        for cells in (9, 16, 26):
            where = torch.sigmoid(10 * (dice.field(cells, side) - dice.uniform(0.1, 1.4))) * dice.chance(0.6) * chosen
            ink = dice.uniform(10, 230) * torch.exp(dice.normal(1, 3) * dice.uniform(0, 0.7))
            surface = torch.lerp(surface, ink.clamp(max=255), where)
        return (surface * torch.exp(dice.field(6, side) * dice.uniform(0, 0.25))).clamp(max=255)

    def surface(self, place: Tensor, level: Tensor, dice: Dice) -> Tensor:
        """What an occluder is made of. Many are about as bright as the face's `level`, which is the hard case."""
        tone = torch.lerp(dice.uniform(5, 245), level * dice.spread(0.3, 1.8), dice.chance(0.55))
        grain = sample(self._pick(self._materials, dice), place + dice.point(20))
        return self._tinted(tone + grain * (tone / 100).clamp(max=1) ** dice.uniform(0, 1), dice)
