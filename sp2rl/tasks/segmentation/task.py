"""Segmentation: a label for each pixel of an image."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from itertools import chain
from numbers import Integral
from typing import Annotated, Any, ClassVar

import numpy as np

from sp2rl.arrays import Array, Doubles, Ints
from sp2rl.constraints import AtLeast, Between, Has, Shape
from sp2rl.data import findings
from sp2rl.data.formats.images import image_files
from sp2rl.data.formats.images.image_files import as_image
from sp2rl.data.formats.images.void import usual_void
from sp2rl.errors import InputError, check_integer
from sp2rl.features.brightness import Brightness, Pixels
from sp2rl.losses.paired import check_paired
from sp2rl.search.contract import Judge
from sp2rl.search.files import Examples, Predictor, Source, format_argument
from sp2rl.search.growth import Growth
from sp2rl.search.inputs import Inputs
from sp2rl.search.items import Items
from sp2rl.tasks.common.named_loss import NamedLossTask
from sp2rl.tasks.segmentation import display, files, samples
from sp2rl.tasks.segmentation.features import Planes
from sp2rl.tasks.segmentation.judge import (
    iou_loss,
    iou_scores,
    wrong_pixels,
)
from sp2rl.tasks.segmentation.masks import checked_masks, mask_actions, masks_of, values_in
from sp2rl.tasks.segmentation.palette import MAX_COLOURS, learn_palette, palette_codes
from sp2rl.tasks.segmentation.space import (
    NO_PHOTOS,
    encode_photos,
    search_inputs,
)

MAX_LABELS = 100


class Segmentation(NamedLossTask):
    """Image segmentation: a label for each pixel.

    An input is an array (height, width) or (height, width, channels). Its output is a mask of
    integers (height, width).

    Parameters
    ----------
    loss : str or callable, default="iou"
        `iou` (1 − intersection over union), `hamming` (the share of wrong pixels), or a function of
        (gold mask, predicted mask).
    background : int, default=0
        The label that IoU leaves out.
    void : int, str or None, default="auto"
        The value of pixels that have no label, and count in neither training nor scores. `auto` takes
        255 where it stands beside class numbers, as in PASCAL VOC. None makes every value a label.

    Attributes
    ----------
    labels_ : list of int
        The label of each action. The background comes first.
    has_background_ : bool
        Whether a training mask had the background. If not, it is never predicted.
    void_ : int or None
        The value that was void in the training masks.
    n_channels_ : int
        The number of channels of an image.
    brightness_ : Brightness or None
        The range of the training images' values, against which later images are checked.
    palette_ : ndarray of shape (colours, channels) or None
        The colours of the training images, if they were drawings in at most 16 colours.
    planes_ : Planes or None
        The features of pixels, if the training images were photographs.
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
        masks = masks_of(images, Y)
        self.labels_, self.void_, self.has_background_ = [int(self.background)], None, False
        self._learn_labels(masks)
        self.brightness_ = Brightness().fit(_pixels(images), images)
        self.palette_, self.planes_ = learn_palette(images, np.empty((0, self.n_channels_))), None
        if self.palette_ is None:
            actions = mask_actions(masks, self.labels_, self.void_)
            self.planes_ = Planes().fit(images, actions, len(self.labels_))
        return self.encode_with_gold(images, masks)

    def extend(self, X: list[Any], Y: list[Any]) -> tuple[Inputs, Growth]:
        """Learn new labels and colours. The planes stay as they are, so a new label gets none."""
        images, n_old = self._images(X), len(self.labels_)
        self._learn_labels(masks_of(images, Y))
        if self.palette_ is not None:
            self.palette_ = learn_palette(images, self.palette_)
            if self.palette_ is None:
                raise InputError(
                    f"the model to go on from is for drawings of at most {MAX_COLOURS} "
                    "colours, and these images bring more: train on all the data at once"
                )
        inputs = self.encode_with_gold(images, Y)
        space: Any = inputs.space
        return inputs, Growth(features=space.ids_with_labels(n_old))

    def encode(self, X: list[Any]) -> Inputs:
        return self._inputs(self._images(X), [None] * len(X))

    def encode_with_gold(self, X: list[Any], Y: list[Any]) -> Inputs:
        images = self._images(X)
        masks = masks_of(images, Y)
        return self._inputs(images, mask_actions(masks, self.labels_, self.void_))

    def is_consistent(self) -> bool:
        """There are two labels to choose from, and one of the two kinds of pixel features."""
        has_choice = self.has_background_ or len(self.labels_) > 1
        return has_choice and (self.planes_ is not None or self.palette_ is not None)

    def judge(self, X: list[Any], Y: list[Any], inputs: Inputs) -> Judge:
        self.check_loss()
        masks = masks_of(X, Y)
        actions = mask_actions(masks, self.labels_, self._void(masks))
        if self.loss != "iou":
            return wrong_pixels(actions)
        return iou_loss(masks, actions, len(self.labels_), self.has_background_)

    def items(self, X: list[Any], inputs: Inputs) -> Items:
        """The pixels: a photograph's channels, or the places of a drawing's colours in the palette."""
        space: Any = inputs.space
        if self.planes_ is None:
            codes = np.array(list(map(str, range(MAX_COLOURS))), object)[space.codes].tolist()
            return Items(starts=space.starts, symbols=[codes], widths=space.widths)
        pixels = [image.reshape(-1, self.n_channels_) for image in self._images(X)]
        channels = np.concatenate([np.empty((0, self.n_channels_)), *pixels], dtype=np.float32)
        return Items(starts=space.starts, vectors=channels, widths=space.widths)

    def output(self, x: Any, actions: Ints) -> Array:
        return np.array(self.labels_)[actions].reshape(np.shape(x)[:2])

    def metrics(self, Y: list[Any], predictions: list[Any]) -> dict[str, Any]:
        check_paired(Y, predictions)
        masks = checked_masks(Y, list(map(np.shape, predictions)))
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
        return chain.from_iterable(sorted(values_in([mask]) - {void}) for mask in Y)

    def annotate(
        self, source: Source, predict: Predictor, encoding: str = "utf-8", format: str | None = None
    ) -> Iterator[str]:
        format_argument(self, format)
        yield from files.json_lines(source, predict, format)

    def export(
        self, source: Source, predict: Predictor, target: str, format: str | None = None
    ) -> bool:
        """Write the predicted masks, if `target` is an .npz file or a folder for PNG files."""
        return files.export(source, predict, target, format)

    def sample_data(self, split: str = "train") -> Examples:
        return samples.figures(split)

    def action_names(self) -> Sequence[str]:
        return list(map(str, self.labels_))

    def describe(self, x: Any, actions: Ints) -> str:
        return display.as_text(np.shape(x)[:2], self.action_names(), actions)

    def draw(self, x: Any, actions: Ints) -> Array:
        return display.as_picture(as_image(x, "the input"), len(self.labels_), actions)

    def _inputs(self, images: list[Array], masks: Sequence[Ints | None]) -> Inputs:
        """`masks` has each image's gold actions where they are known, which `Planes.of` needs."""
        if self.brightness_:
            self.brightness_.check(_pixels(images), images, "example")
        if self.planes_ is None:
            photos, codes = NO_PHOTOS, palette_codes(images, np.asarray(self.palette_))
        else:
            photos, codes = encode_photos(images, masks, self.planes_), np.empty(0, np.int32)
        return search_inputs(images, photos, codes, len(self.labels_), self.has_background_)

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
        found = values_in(masks) - {self.void_}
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
        """The value that is void in these masks, or None.

        It is the option, or else that of the training masks, or else the usual one if that is no label.
        """
        if self.void is None or isinstance(self.void, Integral):
            return None if self.void is None else int(self.void)
        if self.void != "auto":
            raise InputError(f"void must be a whole number, auto or none, not {self.void!r}")
        if getattr(self, "void_", None) is not None:
            return self.void_
        guess = usual_void(values_in(masks))
        labels = (self.background, *getattr(self, "labels_", ()))
        return (
            None if guess is None or guess in labels or guess in values_in(predictions) else guess
        )


def _pixels(images: list[Array]) -> list[Pixels]:
    flat = (image.view(np.uint8) if image.dtype == bool else image for image in images)
    return [(np.array([0, image.size]), image.ravel()) for image in flat]
