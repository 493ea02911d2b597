"""The range of an image's values, and the void pixels of a mask."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import accuracy_score, jaccard_score

import sp2rl
from sp2rl import InputError
from sp2rl.data.formats.images.pictures import COLOURED
from sp2rl.search.batch import Batch
from sp2rl.tasks import OCR, Multiclass, Segmentation


def images_of_bytes(kind):
    X, Y = kind().sample_data("dev")
    top = max(np.max(x) for x in X)
    return [np.rint(np.clip(x, 0, None) * (255 / top)).astype(np.uint8) for x in X], Y


@pytest.mark.parametrize("kind", [Multiclass, OCR, Segmentation])
def test_images_in_the_other_range_are_refused_and_dark_ones_are_not(kind):
    X, Y = images_of_bytes(kind)
    units = [x / 255 for x in X]
    of_bytes, of_units = (Batch.for_training(kind(), each, Y).task for each in (X, units))
    for task, right, wrong in ((of_bytes, X, units), (of_units, units, X)):
        for batch in (wrong[:1], [*right, wrong[0]]):
            with pytest.raises(InputError, match="but the training images' went up to"):
                Batch.of(task, batch)
        for dark in (0 * right[0], right[0] / 50):
            assert len(Batch.of(task, [dark])) == 1


def test_zeros_and_ones_are_dark_as_integers_and_a_stencil_otherwise():
    X, Y = images_of_bytes(Segmentation)
    task, stencil = Batch.for_training(Segmentation(), X, Y).task, X[0] > X[0].mean()
    assert len(Batch.of(task, [stencil.astype(np.uint8), np.ones(X[0].shape)])) == 2
    for image in (stencil, stencil * 1.0):
        with pytest.raises(InputError, match="example 0 has values up to 1"):
            Batch.of(task, [image])


WIDE = {
    "meter readings": lambda rng: rng.lognormal(1.5, 0.5, (300, 1)) * rng.random((300, 96)),
    "spectra": lambda rng: 50 + rng.normal(size=(300, 100)).cumsum(axis=1),
    "survey": lambda rng: np.rint(rng.normal(5, 3, (300, 1)) + rng.normal(size=(300, 70))).clip(
        0, 10
    ),
    "embeddings": lambda rng: rng.normal(0, 2.5, (300, 128)),
    "bag of words": lambda rng: 1.0 * (rng.random((300, 100)) < 0.15),
}


@pytest.mark.parametrize("kind", WIDE)
def test_a_wide_table_is_not_taken_for_images(kind):
    X = WIDE[kind](np.random.default_rng(0))
    task = Batch.for_training(Multiclass(), X, [0, 1] * 150).task
    assert len(Batch.of(task, [0.3 * X[0] / np.abs(X[0]).max(), 30 * X[1], X[2] - 9])) == 3


@pytest.mark.parametrize("ids", [range(200), range(5000, 5200), [f"{n}.png" for n in range(200)]])
@pytest.mark.parametrize("white", [16, 255])
def test_pixels_beside_an_id_keep_their_range(white, ids):
    digits, Y = (each[:200] for each in load_digits(return_X_y=True))
    pixels = pd.DataFrame(np.rint(digits * white / 16))
    task = Batch.for_training(Multiclass(), pixels.assign(id=ids), Y).task
    assert len(Batch.of(task, pixels.assign(id=9000 if isinstance(ids, range) else "new"))) == 200
    with pytest.raises(InputError, match="but the training images' went up to"):
        Batch.of(task, (pixels / white).assign(id=ids)[100:101])


@pytest.mark.parametrize("kind", [Multiclass, OCR, Segmentation])
def test_normalised_images_are_refused_and_noisy_ones_are_not(kind):
    (X, Y), rng = images_of_bytes(kind), np.random.default_rng(0)
    task = Batch.for_training(kind(), X, Y).task
    assert len(Batch.of(task, [X[0] + rng.normal(0, 9, X[0].shape)])) == 1
    with pytest.raises(InputError, match="without normalising"):
        Batch.of(task, [(X[0] - X[0].mean()) / X[0].std()])


def test_a_narrow_table_is_not_taken_for_images():
    task = Batch.for_training(Multiclass(), [[200, 30], [100, 250]], [0, 1]).task
    assert len(Batch.of(task, [[0.5, 0.25], [9000, 9000]])) == 2


@pytest.mark.parametrize(
    ("values", "options", "void"),
    [
        ([0, 1, 255], {}, 255),
        ([0, 15, 255], {}, 255),
        ([0, 1, 2, -100], {}, -100),
        ([0, COLOURED | 0x800000, COLOURED | 0xE0E0C0], {}, COLOURED | 0xE0E0C0),
        ([0, 255], {}, None),
        ([0, 128, 255], {}, None),
        ([0, 1, 255], {"void": None}, None),
        ([0, 1, 255], {"background": 255}, None),
        ([0, 1, 255], {"void": 1}, 1),
        ([0, 128, 255], {"void": 255}, 255),
    ],
)
def test_which_value_is_void(values, options, void):
    task = Batch.for_training(
        Segmentation(**options), [np.zeros((1, len(values)))], [[values]]
    ).task
    assert set(task.labels_) == set(task.labels_in([[values]])) == set(values) - {void}


@pytest.mark.parametrize("loss", ["iou", "hamming"])
@pytest.mark.parametrize("void_in_training", [True, False])
def test_scores_leave_void_pixels_out(loss, void_in_training):
    (X, Y), rng = Segmentation().sample_data("dev"), np.random.default_rng(0)
    holed = [np.where(rng.random(y.shape) < 0.3, 255, y) for y in Y]
    model = sp2rl.CPI(Segmentation(loss=loss)).fit(X, holed if void_in_training else Y)
    pairs = [(y[y < 255], guess[y < 255]) for y, guess in zip(holed, model.predict(X), strict=True)]
    iou, right = (np.mean([f(*pair) for pair in pairs]) for f in (jaccard_score, accuracy_score))
    scores = model.evaluate(X, holed)
    assert scores["iou"] == pytest.approx(iou) and list(scores["per_label"]) == ["0", "1"]
    assert scores["loss"] == pytest.approx(1 - (iou if loss == "iou" else right))


@pytest.mark.parametrize("learner", [sp2rl.CPI, sp2rl.SequentialClassifier, sp2rl.SSVM])
def test_void_pixels_teach_no_label(learner):
    """Most of the figure is void, so it would be lost if void counted as the background."""
    rng = np.random.default_rng(0)
    Y = [np.kron(rng.integers(2, size=(3, 3)), np.ones((3, 3), int)) for _ in range(40)]
    X = [y + rng.normal(0, 0.1, y.shape) for y in Y]
    holed = [np.where(y * rng.random(y.shape) > 0.25, 255, y) for y in Y]
    assert learner(Segmentation()).fit(X[:30], holed[:30]).evaluate(X[30:], Y[30:])["iou"] > 0.9
