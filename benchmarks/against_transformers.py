"""Fine-tuning and tagging on CoNLL-2000, beside Transformers' own token classification."""

import tempfile

import numpy as np
import torch
import transformers
from harness import Page, alternate, data_folder, timed
from networks import MINILM

import sp2rl
from sp2rl.tasks import Chunking

DOCUMENTED = {
    "learning_rate": 2e-5,
    "per_device_train_batch_size": 16,
    "per_device_eval_batch_size": 16,
    "num_train_epochs": 2,
    "weight_decay": 0.01,
}
"""The settings of the token classification guide of Transformers."""
IGNORED = -100


class Peer:
    def __init__(self, folder):
        self.arguments = transformers.TrainingArguments(
            folder, **DOCUMENTED, save_strategy="no", disable_tqdm=True, use_cpu=True
        )

    def fit(self, X, Y):
        self.tags = sorted({tag for y in Y for tag in y})
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
        self.trainer = transformers.Trainer(
            transformers.AutoModelForTokenClassification.from_pretrained(
                MINILM, num_labels=len(self.tags)
            ),
            self.arguments,
            transformers.DataCollatorForTokenClassification(self.tokenizer),
            self.examples(X, Y),
        )
        self.trainer.train()
        return self

    def examples(self, X, Y):
        pieces, rows = self.tokenizer(X, is_split_into_words=True), []
        for index, y in enumerate(Y):
            words, labels = pieces.word_ids(index), [IGNORED] * len(pieces["input_ids"][index])
            for word, tag in enumerate(y):
                labels[words.index(word)] = self.tags.index(tag)
            rows.append({"input_ids": pieces["input_ids"][index], "labels": labels})
        return rows

    def predict(self, X):
        scores, labels, _ = self.trainer.predict(
            self.examples(X, [self.tags[:1] * len(x) for x in X])
        )
        best = np.array(self.tags)[scores.argmax(axis=2)]
        return [tags[marks != IGNORED].tolist() for tags, marks in zip(best, labels, strict=True)]


def main():
    folder, task = data_folder() / "conll2000", Chunking()
    (X, Y), (test, gold) = (task.read(folder / f"{split}.txt.gz") for split in ("train", "test"))
    X, test = ([[token[0] for token in x] for x in part] for part in (X, test))
    alone = sp2rl.Network(MINILM, features=False)
    sp2rl.CPI(Chunking(), network=alone, max_iter=1).fit(X[:60], Y[:60]).predict(
        test[:9]
    )  # Compiles.
    with tempfile.TemporaryDirectory() as scratch:
        models = {
            "Transformers, 2 passes": Peer(scratch),
            "sp2rl CPI, 2 passes": sp2rl.CPI(Chunking(), network=alone, max_iter=1),
        }
        fits = {name: timed(lambda model=model: model.fit(X, Y)) for name, model in models.items()}
        tagged = alternate(
            {name: lambda m=model: m.predict(test) for name, model in models.items()}
        )
        one_by_one = alternate(
            {
                name: lambda m=model: [m.predict([x]) for x in test[:100]]
                for name, model in models.items()
            }
        )
    n_tokens = sum(map(len, test))
    rows = [
        {
            "model": name,
            "span F1": f"{100 * task.metrics(gold, tagged[name].result)['f1']:.2f}",
            "fit s": fits[name].seconds,
            "tokens tagged per second": n_tokens / tagged[name].seconds,
            "ms for one sentence": 10 * one_by_one[name].seconds,
        }
        for name in models
    ]
    Page("Beside Transformers", ["torch", "transformers"]).table(
        "CoNLL-2000 from words alone",
        f"Both fine-tune `{MINILM}`, on {torch.get_num_threads()} thread(s), from lists of words. "
        "Transformers has `Trainer` with the settings of its guide: a rate of 2e-5, batches of 16, "
        "two passes, float32. sp2rl has its defaults, but for two passes and no templates: batches by "
        "length, and bfloat16, which this processor has. Tagging is the median of three runs.",
        rows,
    )


if __name__ == "__main__":
    main()
