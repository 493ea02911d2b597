"""A task of your own on arrays, which numba compiles: put the spaces back into a text.

It is the task of own_task.py, with an exact oracle for word F1.
"""

import random
import time
from itertools import pairwise

import numpy as np

import sp2rl
from sp2rl import bucket, mix

WORDS = "a an ant at ate cat eat he hen her here in no not on one rat sat tea ten the then to"
N_FEATURES = 1 << 16
JOIN, SPLIT = range(2)
PLACE, FIRST, END, WORD_START, WORD_HASH = range(5)  # The fields of a state.
N_WORDS, N_RIGHT = range(2)  # The fields of the judge's tally.


class Letters(sp2rl.Space):
    """All texts in one array. Text `i` has the letters from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    letters: np.ndarray

    def start(self, example, state):
        first = self.starts[example]
        state[FIRST], state[PLACE], state[END] = first, first, self.starts[example + 1]
        self.step(state, SPLIT)

    def done(self, state):
        return state[PLACE] == state[END]

    def actions(self, state, out):
        out.add(JOIN)
        out.add(SPLIT)

    def step(self, state, action):
        if action == SPLIT:
            state[WORD_START], state[WORD_HASH] = state[PLACE], 0
        state[WORD_HASH] = mix(state[WORD_HASH], self.letters[state[PLACE]])
        state[PLACE] += 1

    def features(self, state, out):
        ahead = 0
        out.add(bucket(state[WORD_HASH], N_FEATURES), 1.0)
        for place in range(state[PLACE], state[PLACE] + 3):
            ahead = mix(ahead, self.letters[place] if place < state[END] else 0)
            out.add(bucket(ahead, N_FEATURES), 1.0)
            out.add(bucket(mix(state[WORD_HASH], ahead), N_FEATURES), 1.0)


class WordF1(sp2rl.Judge):
    """`word_end[p]` is the end of the gold word that starts at letter `p`, or 0.

    `before[p]` counts the gold words that start before `p`.
    """

    oracle = "exact"
    word_end: np.ndarray
    before: np.ndarray

    def tally_size(self):
        return 2

    def track(self, space, state, action, tally):
        if action == SPLIT:
            tally[N_WORDS] += 1
            tally[N_RIGHT] += self.word_end[state[WORD_START]] == state[PLACE]

    def loss(self, space, state, tally):
        return self.best(state, tally[N_WORDS], tally[N_RIGHT], state[WORD_START], state[END])

    def costs(self, space, state, tally, actions, out):
        start, place = state[WORD_START], state[PLACE]
        n_words, n_right = tally[N_WORDS], tally[N_RIGHT]
        out[JOIN] = self.best(state, n_words, n_right, start, place + 1)
        n_right += self.word_end[start] == place
        out[SPLIT] = self.best(state, n_words + 1, n_right, place, place + 1)

    def best(self, state, n_words, n_right, start, place):
        """The least loss once a word is open from `start` to `place`: copy the gold words left."""
        left = self.before[state[END]] - self.before[place]
        n_gold = self.before[state[END]] - self.before[state[FIRST]]
        n_right += left + (self.word_end[start] >= place)
        return 1 - 2 * n_right / (n_gold + n_words + 1 + left)


class FastSpacing(sp2rl.ArrayTask):
    def encode(self, X):
        if not all(X):
            raise sp2rl.InputError("a text is empty")  # Compiled code checks no bounds.
        lengths = np.array([len(text) for text in X], int)
        letters = np.array([ord(letter) for text in X for letter in text], int)
        return sp2rl.Inputs(
            space=Letters(sp2rl.offsets(lengths), letters),
            max_steps=lengths - 1,
            state_size=5,
            n_actions=2,
            n_features=N_FEATURES,
            max_features=7,
        )

    def judge(self, X, Y, inputs):
        if ["".join(words) for words in Y] != X:
            raise sp2rl.InputError("the gold words do not spell their text")
        edges = sp2rl.offsets([len(word) for words in Y for word in words])
        word_end = np.zeros(edges[-1], int)
        word_end[edges[:-1]] = edges[1:]
        return WordF1(word_end, sp2rl.offsets(word_end > 0))

    def output(self, text, actions):
        splits = [place for place, action in enumerate(actions.tolist(), 1) if action == SPLIT]
        return [text[begin:end] for begin, end in pairwise([0, *splits, len(text)])]

    def sample_data(self, split="train"):
        rng = random.Random(split)
        Y = [rng.choices(WORDS.split(), k=rng.randint(2, 5)) for _ in range(20_000)]
        return ["".join(words) for words in Y], Y


if __name__ == "__main__":
    task = FastSpacing()
    sp2rl.check_task(task)
    model = sp2rl.CPI(task).fit(*task.sample_data("train"))
    X, Y = task.sample_data("test")
    start = time.perf_counter()
    print(f"mean word F1: {1 + model.score(X, Y):.3f}")
    print(f"{sum(map(len, X)) / (time.perf_counter() - start):,.0f} letters a second")
