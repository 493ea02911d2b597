"""Segmentation: its metric, its oracle, its features and its files."""

import io
import json
import zipfile
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from sklearn.metrics import accuracy_score, jaccard_score

import sp2rl
from sp2rl import InputError
from sp2rl.checking.probe import Probe
from sp2rl.data.formats.images import image_files as images
from sp2rl.data.formats.images import pictures
from sp2rl.search.batch import Batch
from sp2rl.tasks import Segmentation
from sp2rl.tasks.segmentation.files import write_masks
from sp2rl.tasks.segmentation.space import NEIGHBOURS


def reference_iou(gold, predicted, background=0):
    labels = sorted((set(np.ravel(gold)) | set(np.ravel(predicted))) - {background})
    if not labels:
        return 1.0
    return jaccard_score(np.ravel(gold), np.ravel(predicted), labels=labels, average="macro")


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(Segmentation()).fit(*Segmentation().sample_data())


@pytest.mark.parametrize("background", [0, 2])
def test_metrics_agree_with_scikit_learn(background):
    rng = np.random.default_rng(0)
    Y, guesses = ([rng.integers(n, size=(3, n)) for n in (1, 2, 3, 6)] for _ in range(2))
    scores = Segmentation(background=background).metrics(Y, guesses)
    flat = [np.concatenate(masks, axis=None) for masks in (Y, guesses)]
    each = [reference_iou(*pair, background) for pair in zip(Y, guesses, strict=True)]
    assert scores["iou"] == pytest.approx(np.mean(each))
    assert scores["pooled_iou"] == pytest.approx(reference_iou(*flat, background))
    assert scores["accuracy"] == pytest.approx(accuracy_score(*flat))


@pytest.mark.parametrize("gold", [[0, 0, 0, 0], [5, 5, 0, 7], [7, 0, 7, 7], [9, 5, 0, 8]])
def test_the_loss_and_the_oracle_agree_with_enumeration(gold):
    """The labels 8 and 9 never occur in training."""
    task = Batch.for_training(Segmentation(), [np.zeros((1, 3))], [[[0, 5, 7]]]).task
    probe = Probe(Batch.of(task, [np.zeros((2, 2))], [np.reshape(gold, (2, 2))]), 0, 0, None)
    losses = {
        path: 1 - reference_iou(gold, np.array([0, 5, 7])[list(path)])
        for path in product(range(3), repeat=4)
    }

    def least(point):
        if probe.done(point):
            assert probe.loss(point) == pytest.approx(losses[point.path])
            return losses[point.path]
        after = np.array([least(probe.child(point, action)) for action in range(3)])
        assert list(probe.regrets(point).values()) == pytest.approx(after - after.min())
        return after.min()

    least(probe.root)


def test_a_background_that_no_mask_has_is_never_predicted():
    images = list(np.random.default_rng(0).random((6, 4, 4)))
    masks = list(np.random.default_rng(1).integers(1, 3, (6, 4, 4)))
    model = sp2rl.CPI(Segmentation(), max_iter=1).fit(images, masks)
    assert np.unique(model.predict(images)).tolist() == [1, 2]
    assert not np.any([marginals[:, 0] for marginals in model.predict_marginals(images)])
    assert Batch.of(model.task_, images, masks).oracle == "exact"
    assert Batch.of(model.task_, images, [mask - 1 for mask in masks]).oracle == "approximate"


def test_a_state_knows_the_labels_of_its_decided_neighbours():
    mask = np.random.default_rng(0).integers(4, size=(4, 5))
    batch = Batch.for_training(Segmentation(), [np.zeros((4, 5))], [mask])
    probe, padded = Probe(batch, 0, 0, None), np.pad(mask + 1, 2)
    point = probe.root
    for row, column in np.ndindex(mask.shape):
        seen = [batch.inputs.space.label(point.state, *offset) for offset in NEIGHBOURS]
        assert seen == [padded[2 + row + down, 2 + column + right] for down, right in NEIGHBOURS]
        point = probe.child(point, mask[row, column])


def test_defaults_beat_the_best_mask_that_ignores_the_image(model):
    (_, train), (X, Y) = Segmentation().sample_data(), Segmentation().sample_data("test")
    fixed = [np.mean(train, axis=0) > cut for cut in (0.2, 0.3, 0.4, 0.5)]
    blind = max(Segmentation().metrics(Y, [mask * 1] * len(Y))["iou"] for mask in fixed)
    scores = model.evaluate(X, Y)
    assert scores["iou"] == pytest.approx(1 - scores["loss"])
    assert scores["iou"] > blind + 0.15


def test_drawings_are_labelled_from_decided_neighbours():
    """Each cell of a bar is numbered from its left end, which no window of colours can see."""
    rng, X, Y = np.random.default_rng(0), [], []
    for _ in range(150):
        mask, first = np.zeros((3, 16), int), rng.integers(1, 4)
        mask[1, first : first + 12] = np.arange(1, 13)
        X, Y = [*X, mask > 0], [*Y, mask]
    assert sp2rl.SequentialClassifier(Segmentation()).fit(X, Y).score(X, Y) == 0


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 9, 3), (7, 2, 3), (70, 90, 3), (5, 5)])
def test_images_of_any_size_and_flat_ones_get_a_mask(model, shape):
    assert model.predict([np.full(shape, 90).tolist()])[0].shape == shape[:2]
    assert model.predict([]) == []


@pytest.mark.parametrize("channels", [(), (2,), (12,)])
def test_any_number_of_channels_and_any_labels(channels):
    rng = np.random.default_rng(0)
    Y = [rng.choice([-3, 10, 255], (6, 7)) for _ in range(20)]
    X = [np.multiply.outer(np.sign(y - 10), np.ones(channels)) for y in Y]
    X = [x + rng.normal(0, 0.05, x.shape) for x in X]
    assert sp2rl.CPI(Segmentation(background=10)).fit(X, Y).evaluate(X, Y)["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("image", "mask", "message"),
    [
        (np.zeros((4, 4, 2)), np.zeros((4, 4)), "2 channels, not 3"),
        (np.zeros((4, 4, 3)), np.zeros((4, 5)), "its mask has shape"),
        (np.zeros((4, 4, 3)), np.full((4, 4), 0.5), "whole numbers, not 0.5"),
        (np.full((4, 4, 3), np.nan), np.zeros((4, 4)), "NaN"),
        (np.zeros((0, 4, 3)), np.zeros((0, 4)), "has the shape"),
        ([[1, 2], [3]], [[0]], "equal length"),
        ("horse.png", [[0]], "array of numbers"),
        (np.broadcast_to(0, (3000, 3000)), [[0]], "limit of 4,000,000 pixels"),
    ],
)
def test_bad_examples_are_named(model, image, mask, message):
    with pytest.raises(InputError, match=f"example 0.*{message}"):
        model.score([image], [mask])


def test_smoothed_masks_are_refused():
    with pytest.raises(InputError, match="256 distinct values"):
        sp2rl.CPI(Segmentation()).fit([np.zeros((16, 16))], [np.arange(256).reshape(16, 16)])


def test_stacks_by_split(tmp_path):
    X, Y = np.arange(3 * 12).reshape(3, 2, 2, 3), np.arange(12).reshape(3, 2, 2)
    path = tmp_path / "set.npz"
    np.savez(
        path, images_train=X[:2], masks_train=Y[:2], images_val=X[2:], masks_val=Y[2:], ids=[1]
    )
    np.testing.assert_array_equal(Segmentation().read(f"{path}#val")[1], Y[2:])
    np.testing.assert_array_equal(Segmentation().read(f"{path}#train,val")[0], X)
    with pytest.raises(InputError, match="add the split to the name, as in #train or #val"):
        Segmentation().read(path)
    with pytest.raises(InputError, match="did you mean 'val'"):
        Segmentation().read(f"{path}#vall")


def test_an_array_per_grid_in_the_order_of_their_numbers(tmp_path):
    grids = {f"{kind}_test_{n}": np.full((n, 2), n) for n in (10, 9, 1) for kind in "XY"}
    np.savez(tmp_path / "set.npz", **grids)
    X, Y = Segmentation().read(tmp_path / "set.npz")
    assert [len(x) for x in X] == [y[0, 0] for y in Y] == [1, 9, 10]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"images": np.zeros((2, 3, 3))}, "no masks"),
        ({"images": np.zeros((2, 3, 3)), "masks": np.zeros((1, 3, 3))}, "differ in length"),
        ({"images": np.zeros((3, 3)), "masks": np.zeros((3, 3))}, "must be a stack"),
        ({"images": np.array([None]), "masks": np.zeros(1)}, "not a readable"),
        ({"arr_0": np.zeros(1)}, "no array is named"),
    ],
)
def test_a_bad_archive_is_named(tmp_path, content, message):
    np.savez(tmp_path / "set.npz", **content)
    with pytest.raises(InputError, match=rf"set\.npz: .*{message}"):
        Segmentation().read(tmp_path / "set.npz")


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@given(st.integers(0, 10_000), st.integers(0, 255), st.booleans())
def test_a_damaged_archive_is_read_rightly_or_refused(tmp_path_factory, method, place, byte, cut):
    buffer, path = io.BytesIO(), tmp_path_factory.getbasetemp() / "damaged.npz"
    stack = np.arange(8).reshape(2, 2, 2)
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name in ("images.npy", "masks.npy"):
            with archive.open(name, "w") as member:
                np.save(member, stack)
    content = bytearray(buffer.getvalue())
    content[place % len(content)] = byte
    path.write_bytes(content[: place % len(content)] if cut else content)
    try:
        np.testing.assert_array_equal(Segmentation().read(path), [stack, stack])
    except InputError as error:
        assert "damaged.npz" in str(error) and "\n" not in str(error)


@pytest.fixture
def folder(tmp_path):
    """As users keep them: mixed letter case, suffixes and modes, with stray files."""
    X, Y = Segmentation().sample_data("dev")
    for name in ("Images", "masks"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "._a.png").write_text("metadata")
        (tmp_path / name / "Thumbs.db").write_text("metadata")
    for name, image in zip(("a.PNG", "B.bmp", "c.tif"), X, strict=False):
        Image.fromarray(image).convert("RGBA").save(tmp_path / "Images" / name)
    for name, mode, mask in zip(
        ("a.png", "b_mask.png", "c.png"), ("L", "1", "RGB"), Y, strict=False
    ):
        Image.fromarray(mask * 255).convert(mode).save(tmp_path / "masks" / name)
    return tmp_path


def test_a_folder_of_pictures(folder):
    X, Y = Segmentation().sample_data("dev")
    names, found, masks = zip(*images.read(folder, with_masks=True), strict=True)
    assert names == ("a", "B", "c")
    np.testing.assert_array_equal(found, X[:3])
    np.testing.assert_array_equal(masks, np.array(Y[:3]) * 255)


@pytest.mark.parametrize(
    ("new_name", "message"), [("d.png", "c.tif has no mask"), ("c.jpg", "JPEG blurs")]
)
def test_a_missing_or_lossy_mask_is_named(folder, new_name, message):
    (folder / "masks/c.png").rename(folder / "masks" / new_name)
    with pytest.raises(InputError, match=message):
        Segmentation().read(folder)


def test_a_named_format_beats_the_guess(folder):
    assert len(Segmentation().read(folder, format="pictures")[0]) == 3
    with pytest.raises(InputError, match=r"not a readable \.npz file"):
        Segmentation().read(folder / "masks/a.png", format="npz")
    with pytest.raises(InputError, match="choices: npz, pictures"):
        Segmentation().read(folder, format="png")


def test_a_damaged_picture_is_named(folder):
    (folder / "masks/c.png").write_bytes((folder / "masks/c.png").read_bytes()[:50])
    with pytest.raises(InputError, match=r"c\.png: not a readable picture"):
        Segmentation().read(folder)


LABEL_SETS = st.sampled_from([(0, 1, 255), (0, 300, 65535), (0, 7, pictures.COLOURED | 0xFF0080)])


@given(
    LABEL_SETS.flatmap(lambda labels: arrays(np.int64, (3, 4), elements=st.sampled_from(labels)))
)
def test_written_masks_read_back(tmp_path_factory, mask):
    root = tmp_path_factory.getbasetemp() / "round trip"
    for part in ("images", "masks"):
        write_masks(root / part, [("one", mask)])
    np.testing.assert_array_equal(Segmentation().read(root)[1], [mask])


def test_predictions_as_text_as_arrays_and_as_pictures(model, folder, tmp_path):
    task, expected = model.task_, model.predict(Segmentation().read(folder)[0])
    lines = [json.loads(line) for line in task.annotate(folder / "Images", model.predict)]
    np.testing.assert_array_equal([line["mask"] for line in lines], expected)
    assert task.export(folder, model.predict, f"{tmp_path}/out.npz")
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["B"], expected[1])
    assert task.export(folder, model.predict, f"{tmp_path}/out/")
    np.testing.assert_array_equal(Image.open(tmp_path / "out/c.png"), expected[2])
    assert not task.export(folder, model.predict, "out.jsonl")


def test_predictions_never_replace_the_data(model, folder):
    with pytest.raises(InputError, match="already holds pictures"):
        model.task_.export(folder, model.predict, str(folder / "masks"))
    np.savez(folder / "set.npz", images_test=np.zeros((1, 2, 2, 3)))
    with pytest.raises(InputError, match="also an input"):
        model.task_.export(f"{folder}/set.npz#test", model.predict, f"{folder}/set.npz")


def test_an_episode_as_text_and_as_a_picture(model):
    image, actions = np.arange(18).reshape(2, 3, 3), np.array([0, 1, 1, 0])
    assert model.task_.describe(image, actions) == ". 1 1\n. ?"
    before, after = (model.task_.draw(image, actions[:size]) for size in (0, 4))
    assert after.dtype == np.uint8 and after.shape[2] == 3 and (before != after).any()
