"""Compare base learners under CPI, with weights and with Costing, on synthetic sentences."""

from sklearn.linear_model import LogisticRegression

import sp2rl
from sp2rl.reductions import WAP
from sp2rl.tasks import Chunking

task = Chunking(keep=["NP", "VP", "PP"])
train, test = task.sample_data("dev"), task.sample_data("test")

for classifier in ("perceptron", "logistic", "winnow", LogisticRegression()):
    for costing in (False, True):
        reduction = WAP(pairs="all", costing_rounds=3)
        learner = sp2rl.CPI(
            task, classifier=classifier, reduction=reduction, costing=costing, max_iter=3
        )
        print(
            f"{classifier!s:22} costing={costing!s:6} loss {-learner.fit(*train).score(*test):.4f}"
        )
