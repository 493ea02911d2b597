"""Each model in `released` is as some release wrote it. Never rewrite one.

Beside it are its predictions: for the first of its task's built-in test examples, or with inputs.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from released_tasks import Largest, Shouting, Sign, Thresholds

import sp2rl

RELEASED = sorted(Path(__file__).with_name("released").glob("*.sp2rl"))
TRUSTED = [Largest, Shouting, Sign, Thresholds]


def plain(outputs):
    return json.loads(json.dumps(outputs, default=np.ndarray.tolist))


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_a_released_model_predicts_what_it_did_also_once_saved_again(path, tmp_path):
    model = sp2rl.load(path, TRUSTED)
    recorded = json.loads(path.with_suffix(".json").read_text("utf-8"))
    if isinstance(recorded, dict):
        X, expected = recorded["inputs"], recorded["predictions"]
    else:
        X, expected = model.task_.sample_data("test")[0][: len(recorded)], recorded
    assert plain(model.predict(X)) == expected
    model.save(tmp_path / "again")
    assert plain(sp2rl.load(tmp_path / "again", TRUSTED).predict(X)) == expected
