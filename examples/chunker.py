"""Train a chunker, score it, save it and load it. Pass two column files to use your own data."""

import sys
import tempfile
from pathlib import Path

import sp2rl
from sp2rl.tasks import Chunking

task = Chunking()
train, test = (
    map(task.read, sys.argv[1:]) if sys.argv[1:] else map(task.sample_data, ["train", "test"])
)

model = sp2rl.CPI(task, verbose=True).fit(*train)
print(f"span F1 {model.evaluate(*test)['f1']:.4f}")

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "chunker.sp2rl"))
    loaded = sp2rl.load(Path(folder, "chunker.sp2rl"))
sentence = test[0][0]
for token, tag in zip(sentence, loaded.predict([sentence])[0], strict=True):
    print(*token, tag)
