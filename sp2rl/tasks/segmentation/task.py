"""Segmentation: a label for each pixel of an image."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from itertools import chain, pairwise
from numbers import Integral
from os import fspath
from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints, offsets, owners
from sp2rl.constraints import AtLeast, Between, Has, Shape
from sp2rl.data import findings
from sp2rl.data.formats.images import image_files as image_files
from sp2rl.data.formats.images import pictures
from sp2rl.data.formats.images.image_files import as_image, as_mask
from sp2rl.data.formats.images.void import usual_void
from sp2rl.data.text import in_blocks
from sp2rl.errors import InputError, blamed_on, check_integer
from sp2rl.features.brightness import Brightness, Pixels
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.segmentation import samples
from sp2rl.tasks.segmentation.features import Planes, scale_of
from sp2rl.tasks.segmentation.judge import (
    BACKGROUND,
    UNSEEN,
    VOID,
    IoU,
    IoUWithoutBackground,
    WrongPixels,
    iou_scores,
)
from sp2rl.tasks.segmentation.mask_files import check_target, holds_masks, write_masks
from sp2rl.tasks.segmentation.space import COLUMNS, NO_PHOTOS, Photos, PixelGrid, taps_for

MAX_LABELS = 100
_MOST_DRAWING_COLOURS = 16
_PICTURE_SIDE = 192


class Segmentation(NamedLossTask):
    """An input is an array (height, width) or (height, width, channels); an output, a mask of integers.

    loss: `iou`, `hamming`, or a function of (gold mask, predicted mask).
    background: the label that IoU leaves out.
    void: the value of pixels that have no label, and count in neither training nor scores. `auto`
        takes 255 where it stands beside class numbers, as in PASCAL VOC; None makes all values labels.
    """

    losses: ClassVar[tuple[str, ...]] = ("iou", "hamming")
    formats: ClassVar[tuple[str, ...]] = image_files.FORMATS

    loss: str | Callable[[Any, Any], float] = "iou"
    background: int = 0
    void: int | str | None = "auto"
    labels_: Annotated[list[int], Shape(Between(1, MAX_LABELS))] = field(init=False)
    has_background_: bool = field(init=False)
    void_: int | None = field(init=False)
    n_channels_: Annotated[int, AtLeast(1)] = field(init=False)
    brightness_: Brightness | None = field(init=False)
    palette_: Annotated[Doubles | None, Shape(AtLeast(1), "n_channels_")] = field(init=False)
    planes_: Annotated[Planes | None, Has(centre_=Shape("n_channels_"))] = field(init=False)

    def prepare(self, X: list[Any], Y: list[Any]) -> Inputs:
        check_integer("background", self.background, -(1 << 62), 1 << 62)
        self.n_channels_ = as_image(X[0], "example 0").shape[2]
        images = self._images(X)
        masks = _masks(Y, [image.shape[:2] for image in images])
        self.labels_, self.void_, self.has_background_ = [int(self.background)], None, False
        self._learn_labels(masks)
        self.brightness_ = Brightness().fit(_pixels(images), images)
        self.palette_, self.planes_ = _palette(images, np.empty((0, self.n_channels_))), None
        if self.palette_ is None:
            actions = [self._actions(mask, self.void_) for mask in masks]
            self.planes_ = Planes().fit(images, actions, len(self.labels_))
        return self.encode_with_gold(images, masks)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """The planes stay as they are: a new label is learned from them, and has none of its own."""
        images, n_old = self._images(X), len(self.labels_)
        self._learn_labels(_masks(Y, [image.shape[:2] for image in images]))
        if self.palette_ is not None:
            self.palette_ = _palette(images, self.palette_)
            if self.palette_ is None:
                raise InputError(
                    f"the model to go on from is for drawings of at most {_MOST_DRAWING_COLOURS} "
                    "colours, and these images bring more: train on all the data at once"
                )
        inputs = self.encode_with_gold(images, Y)
        space: Any = inputs.space
        return inputs, Growth(features=space.ids_with_labels(n_old))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self._images(X), [None] * len(X))

    def encode_with_gold(self, X: list[Any], Y: list[Any]) -> Inputs:
        images = self._images(X)
        masks = _masks(Y, [image.shape[:2] for image in images])
        return self._inputs(images, [self._actions(mask, self.void_) for mask in masks])

    def is_consistent(self) -> bool:
        """There are two labels to choose from, and one of the two kinds of pixel features."""
        has_choice = self.has_background_ or len(self.labels_) > 1
        return has_choice and (self.planes_ is not None or self.palette_ is not None)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        masks = _masks(Y, [np.shape(x)[:2] for x in X])
        void = self._void(masks)
        actions = [self._actions(mask, void) for mask in masks]
        gold = np.concatenate([np.empty(0, np.int32), *(each.ravel() for each in actions)])
        if self.loss != "iou":
            return WrongPixels(gold, np.array([(each != VOID).sum() for each in actions], np.int64))
        areas = np.zeros((len(masks), len(self.labels_)), np.int64)
        np.add.at(areas, (owners(offsets(inputs.max_steps)), gold.clip(0)), gold >= 0)
        unseen = [
            len(np.unique(mask[each == UNSEEN])) for mask, each in zip(masks, actions, strict=True)
        ]
        reachable = self.has_background_ or not np.isin(gold, (BACKGROUND, UNSEEN)).any()
        kind = IoU if reachable else IoUWithoutBackground
        return kind(gold, areas, np.array(unseen, np.int64))

    def output(self, x: Any, actions: Ints) -> Array:
        return np.array(self.labels_)[actions].reshape(np.shape(x)[:2])

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        masks = _masks(Y, list(map(np.shape, predictions)))
        return iou_scores(masks, predictions, self.background, self._void(masks, predictions))

    def read(self, source: Source, encoding: str = "utf-8", format: str | None = None) -> Examples:
        found = list(image_files.read(source, with_masks=True, **format_argument(self, format)))
        masks = [each.mask for each in found]
        if (void := self._void(masks)) is not None:
            findings.tell(f"{void} is void")
        return [each.image for each in found], masks

    def labels_in(self, Y: list[Any]) -> Iterable[Any]:
        """Each label once for each mask that holds it."""
        void = self._void(Y)
        return chain.from_iterable(sorted(_values([mask]) - {void}) for mask in Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        for name, mask in _predicted(source, predict, format):
            yield json.dumps({"name": name, "mask": mask.tolist()}, separators=(",", ":")) + "\n"

    def export(
        self, source: Source, predict: Predictor, target: str, format: str | None = None
    ) -> bool:
        """Write the predicted masks, if `target` is an .npz file or a folder for PNG files."""
        if pictures.is_picture(Path(target)) and not holds_masks(target):
            raise InputError(f"{target} names one picture: write masks to a folder or an .npz file")
        if not holds_masks(target):
            return False
        check_target(target, source)
        write_masks(target, _predicted(source, predict, format))
        return True

    def sample_data(self, split: str = "train") -> Examples:
        return samples.figures(split)

    def action_names(self) -> Sequence[str]:
        return list(map(str, self.labels_))

    def describe(self, x: Any, actions: Ints) -> str:
        """The mask so far. The background is a dot, and the next pixel a question mark."""
        (height, width), names = np.shape(x)[:2], [".", *self.action_names()[1:]]
        cells = [*(names[action] for action in actions), "?", *[""] * (height * width)]
        size = max(map(len, names))
        rows = (cells[row * width : (row + 1) * width] for row in range(height))
        return "\n".join(" ".join(cell.rjust(size) for cell in row).rstrip() for row in rows)

    def draw(self, x: Any, actions: Ints) -> Array:
        """The image beside its mask so far, each scaled to a square."""
        from PIL import Image

        image = as_image(x, "the input").astype(float)
        rgb = image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, axis=2)
        rgb = (rgb - rgb.min()) * (255 / max(np.ptp(rgb), 1e-30))
        colours = np.random.default_rng(3).integers(90, 256, (len(self.labels_), 3))
        colours[0] = 0
        mask = (64 + rgb / 4).reshape(-1, 3)
        mask[: len(actions)] = colours[actions]
        panels = (Image.fromarray(p.reshape(rgb.shape).astype(np.uint8)) for p in (rgb, mask))
        side = (_PICTURE_SIDE, _PICTURE_SIDE)
        return np.hstack([np.asarray(p.resize(side, Image.Resampling.NEAREST)) for p in panels])

    def _inputs(self, images: list[Array], masks: Sequence[Ints | None]) -> Inputs:
        if self.brightness_:
            self.brightness_.check(_pixels(images), images, "example")
        heights, widths = (np.array([x.shape[axis] for x in images], np.int64) for axis in (0, 1))
        starts, photos, codes = offsets(heights * widths), NO_PHOTOS, [np.empty(0, np.int32)]
        if self.planes_ is None:
            codes += [self._codes(image) for image in images]
        else:
            planes = np.empty((starts[-1], len(self.planes_)), np.float32)
            for image, mask, (begin, end) in zip(images, masks, pairwise(starts), strict=True):
                planes[begin:end] = self.planes_.of(image, mask)
            scales = np.array(list(map(scale_of, heights, widths)), np.int64)
            photos = Photos(planes, taps_for(len(self.planes_), self.planes_.beliefs), scales)
        space = PixelGrid(
            starts,
            heights,
            widths,
            len(self.labels_),
            photos,
            np.concatenate(codes),
            int(not self.has_background_),
        )
        n_features, max_features = space.sizes()
        return Inputs(
            space=space,
            max_steps=heights * widths,
            state_size=COLUMNS + int(widths.max(initial=0)),
            n_actions=len(self.labels_),
            n_features=n_features,
            max_features=max_features,
        )

    def _images(self, X: list[Any]) -> list[Array]:
        images = [as_image(x, f"example {index}") for index, x in enumerate(X)]
        for index, image in enumerate(images):
            if image.shape[2] == 1 and self.n_channels_ == 3:  # A grey photograph among coloured.
                images[index] = image.repeat(3, axis=2)
            elif image.shape[2] != self.n_channels_:
                raise InputError(
                    f"example {index} has {image.shape[2]} channels, not {self.n_channels_}"
                )
        return images

    def _learn_labels(self, masks: list[Array]) -> None:
        self.void_ = self._void(masks)
        found = _values(masks) - {self.void_}
        if not found:
            raise InputError(f"every pixel of the masks is void: they hold only {self.void_}")
        self.has_background_ |= self.labels_[0] in found
        self.labels_ = [*self.labels_, *sorted(found - set(self.labels_))]
        if len(self.labels_) > MAX_LABELS:
            raise InputError(
                f"the masks hold {len(found):,} distinct values, past the limit of {MAX_LABELS} "
                "labels; were they smoothed, or saved as JPEG?"
            )

    def _void(self, masks: list[Any], predictions: Sequence[Any] = ()) -> int | None:
        """The option, or else that of the training masks, or else the usual one if it is no label."""
        if self.void is None or isinstance(self.void, Integral):
            return None if self.void is None else int(self.void)
        if self.void != "auto":
            raise InputError(f"void must be a whole number, auto or none, not {self.void!r}")
        if getattr(self, "void_", None) is not None:
            return self.void_
        guess = usual_void(_values(masks))
        labels = (self.background, *getattr(self, "labels_", ()))
        return None if guess is None or guess in labels or guess in _values(predictions) else guess

    def _actions(self, mask: Array, void: int | None) -> Ints:
        """Each pixel's action, `UNSEEN` or `VOID`."""
        order = np.argsort(self.labels_).astype(np.int32)
        known = np.array(self.labels_)[order]
        places = np.minimum(np.searchsorted(known, mask), len(known) - 1)
        actions = np.where(known[places] == mask, order[places], np.int32(UNSEEN))
        return np.where(mask == void, np.int32(VOID), actions)

    def _codes(self, image: Array) -> Ints:
        """Each pixel's nearest colour in the palette."""
        pixels = image.reshape(-1, self.n_channels_)
        distances = [abs(pixels - colour).sum(axis=1) for colour in np.asarray(self.palette_)]
        return np.argmin(distances, axis=0).astype(np.int32)


def _predicted(
    source: Source, predict: Predictor, format: str | None
) -> Iterator[tuple[str, Array]]:
    """Each image's name and mask."""
    found = image_files.read(source, with_masks=False, format=format)
    for block in in_blocks((math.prod(each.image.shape[:2]), each) for each in found):
        with blamed_on(fspath(source)):
            masks = predict([each.image for each in block])
        yield from zip((each.name for each in block), masks, strict=True)


def _masks(Y: list[Any], sizes: list[tuple[int, ...]]) -> list[Array]:
    return [
        as_mask(y, size, f"example {i}") for i, (y, size) in enumerate(zip(Y, sizes, strict=True))
    ]


def _values(masks: Sequence[Any]) -> set[Any]:
    return {int(value) for mask in masks for value in np.unique(mask).tolist()}


def _pixels(images: list[Array]) -> list[Pixels]:
    flat = (image.view(np.uint8) if image.dtype == bool else image for image in images)
    return [(np.array([0, image.size]), image.ravel()) for image in flat]


def _palette(images: list[Array], known: Doubles) -> Doubles | None:
    """The colours of drawings, which are symbols rather than quantities; None for photographs.

    The `known` colours come first.
    """
    colours = known
    for image in images:
        pixels = image.reshape(-1, image.shape[2])
        colours = np.unique(np.concatenate([colours, pixels]), axis=0)
        if len(colours) > _MOST_DRAWING_COLOURS:
            return None
    is_known = (colours[:, None] == known).all(axis=2).any(axis=1)
    return np.concatenate([known, colours[~is_known]])
