"""Show a signal (frames, channels) with the boundaries that have been chosen so far."""

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints
from sp2rl.tasks.common.pictures import enlarged, shaded

_BARS = np.array(list("▁▂▃▄▅▆▇█"))


def as_text(signal: Doubles, boundaries: Ints) -> str:
    """The first channel as bars, with a bracket at each boundary."""
    bars = _BARS[(255 - shaded(signal[:, :1]))[:, 0, 0] // 32].tolist()
    for boundary, bracket in reversed(list(zip(boundaries, "[]", strict=False))):
        bars.insert(boundary, bracket)
    onset, offset = [*map(str, boundaries), "?", "?"][:2]
    return f"{''.join(bars)}\nonset {onset}, offset {offset}"


def as_picture(signal: Doubles, boundaries: Ints) -> Array:
    """A strip for each channel, with a green line at the onset and a red one at the offset."""
    strips = [shaded(channel[None]) for channel in signal.T]
    image = enlarged(np.concatenate(strips), -(-128 // len(strips)), 4)
    for boundary, colour in zip(boundaries, ((0, 170, 0), (220, 0, 0)), strict=False):
        image[:, max(4 * boundary - 1, 0) : 4 * boundary + 1] = colour
    return image
