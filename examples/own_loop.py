"""Train a small BiLSTM chunker in a PyTorch loop of one's own, with the CRF layer on top."""

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from sp2rl.nn import CRF, forbidden_by_labels
from sp2rl.tasks import Chunking

task = Chunking()
X, Y = task.sample_data("train")
X_test, Y_test = task.sample_data("test")
labels = sorted({label for y in Y for label in y})
words = {word: i for i, word in enumerate(sorted({token[0] for x in X for token in x}), 1)}


def padded(rows):
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)


class Chunker(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(1 + len(words), 32)
        self.lstm = torch.nn.LSTM(32, 32, batch_first=True, bidirectional=True)
        self.output = torch.nn.Linear(64, len(labels))
        self.crf = CRF(len(labels), batch_first=True, forbidden=forbidden_by_labels(labels))

    def forward(self, sentences):
        """The emissions, and the mask of the real tokens."""
        ids = padded([[words.get(token[0], 0) for token in x] for x in sentences])
        mask = ids >= 0
        vectors = self.embedding(ids.clamp(min=0))
        packed = pack_padded_sequence(vectors, mask.sum(1), batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return self.output(states), mask


torch.manual_seed(0)
model = Chunker()
optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
for epoch in range(1, 4):
    for batch in torch.randperm(len(X)).split(16):
        emissions, mask = model([X[i] for i in batch])
        tags = padded([[labels.index(label) for label in Y[i]] for i in batch])
        loss = -model.crf(emissions, tags, mask, reduction="token_mean")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    with torch.no_grad():
        paths = model.crf.decode(*model(X_test))
    right = [
        labels[tag] == label
        for path, y in zip(paths, Y_test, strict=True)
        for tag, label in zip(path, y, strict=True)
    ]
    print(f"pass {epoch}: {sum(right) / len(right):.1%} of the test tags are right")
