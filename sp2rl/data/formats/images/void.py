"""The value with which masks mark pixels that have no label."""

from collections.abc import Collection

from sp2rl.data.formats.images.pictures import COLOURED

_VOC_COLOUR = COLOURED | 0xE0E0C0
_USUAL_NUMBERS = (255, 65535, -100)
"""The largest value of a picture of 8 or 16 bits, and the one that PyTorch's losses ignore."""
_LOW = 50


def usual_void(values: Collection[int]) -> int | None:
    """The void value among those of some masks, by the customs of PASCAL VOC and Cityscapes.

    255 is a label where it is the figure on a ground, or the last of spread-out greys such as 0,
    128 and 255. It is void beside class numbers: two or more that are low or consecutive.
    """
    others = set(values).difference(_USUAL_NUMBERS)
    if _VOC_COLOUR in others:
        return _VOC_COLOUR
    if len(others) < 2 or min(others) < 0 or max(others) >= COLOURED:
        return None
    numbered = max(others) < _LOW or any(value + 1 in others for value in others)
    marks = (mark for mark in _USUAL_NUMBERS if mark in values and not 0 < mark <= max(others) + 1)
    return next(marks, None) if numbered else None
