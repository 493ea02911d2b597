"""A task of your own, in plain Python: put the spaces back into a text, under word F1.

Run this file, or train from the command line:
    sp2rl train examples/own_task.py:Spacing builtin:train --model spacing.sp2rl
    sp2rl evaluate spacing.sp2rl builtin:test --trust examples/own_task.py:Spacing
"""

import random
from itertools import accumulate, pairwise

import sp2rl

WORDS = "a an ant at ate cat eat he hen her here in no not on one rat sat tea ten the then to"


def spans(words):
    return set(pairwise(accumulate(map(len, words), initial=0)))


class Spacing(sp2rl.Task):
    """A state is the words so far. The next letter joins the last word, or begins a new one."""

    def start(self, text):
        return [text[:1]]

    def actions(self, text, words):
        return ["join", "split"]

    def step(self, text, words, action):
        letter = text[len("".join(words))]
        return [*words, letter] if action == "split" else [*words[:-1], words[-1] + letter]

    def done(self, text, words):
        return "".join(words) == text

    def features(self, text, words):
        rest = text[len("".join(words)) :]
        return [(words[-1], rest[:size]) for size in range(4)] + [rest[:2], rest[:3]]

    def loss(self, gold, words):
        return 1 - 2 * len(spans(gold) & spans(words)) / (len(gold) + len(words))

    def sample_data(self, split="train"):
        rng = random.Random(split)
        Y = [rng.choices(WORDS.split(), k=rng.randint(2, 5)) for _ in range(300)]
        return ["".join(words) for words in Y], Y


if __name__ == "__main__":
    task = Spacing()
    sp2rl.check_task(task)
    model = sp2rl.CPI(task).fit(*task.sample_data("train"))
    print(f"mean word F1: {1 + model.score(*task.sample_data('test')):.3f}")
    print(model.predict(["thecatsatontherat"])[0])
