"""The built-in names. Classes are given as text, so that listing them imports nothing."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from sp2rl.errors import check_choice


class Entry(NamedTuple):
    target: str
    summary: str

    @property
    def class_name(self) -> str:
        return self.target.partition(":")[2]

    def load(self) -> Any:
        return resolve_name(self.target)


TASKS = {
    "chunking": Entry(
        "sp2rl.tasks.chunking.task:Chunking", "typed spans: phrases or named entities"
    ),
    "tagging": Entry(
        "sp2rl.tasks.tagging.task:Tagging", "one tag per token, such as parts of speech"
    ),
    "ocr": Entry("sp2rl.tasks.ocr.task:OCR", "the letters of a handwritten word"),
    "multiclass": Entry(
        "sp2rl.tasks.multiclass.task:Multiclass", "one label, under 0/1 loss or costs"
    ),
    "vowel": Entry("sp2rl.tasks.vowel.task:VowelDuration", "the onset and offset of a vowel"),
    "multilabel": Entry("sp2rl.tasks.multilabel.task:Multilabel", "a set of labels"),
    "parsing": Entry("sp2rl.tasks.parsing.task:Parsing", "a labelled dependency tree"),
    "transduction": Entry(
        "sp2rl.tasks.transduction.task:Transduction", "a sequence of another length"
    ),
    "ordering": Entry("sp2rl.tasks.ordering.task:WordOrdering", "a bag of words put in order"),
    "ranking": Entry("sp2rl.tasks.ranking.task:Ranking", "documents in order of relevance"),
    "segmentation": Entry("sp2rl.tasks.segmentation.task:Segmentation", "a label per pixel"),
}

LEARNERS = {
    "cpi": Entry("sp2rl.learners.search.cpi:CPI", "conservative policy iteration (the default)"),
    "classifier": Entry(
        "sp2rl.learners.search.classifier:SequentialClassifier",
        "a plain classifier on gold histories",
    ),
    "laso": Entry(
        "sp2rl.learners.search.laso:LaSO", "learning as search optimisation, with a beam"
    ),
    "searn": Entry("sp2rl.learners.search.searn:SEARN", "mixes classifiers into the oracle"),
    "dagger": Entry("sp2rl.learners.search.dagger:DAgger", "imitates the oracle on its own states"),
    "aggrevate": Entry(
        "sp2rl.learners.search.aggrevate:AggreVaTe", "learns the oracle's cost to go"
    ),
    "lols": Entry("sp2rl.learners.search.lols:LOLS", "learned roll-in, mixed roll-out"),
    "reinforce": Entry(
        "sp2rl.learners.search.reinforce:REINFORCE", "policy gradient, from the reward alone"
    ),
    "perceptron": Entry(
        "sp2rl.learners.batch.perceptron:StructuredPerceptron", "averaged structured perceptron"
    ),
    "pa": Entry("sp2rl.learners.batch.pa:StructuredPA", "structured passive-aggressive"),
    "ssvm": Entry("sp2rl.learners.batch.ssvm:SSVM", "structural SVM"),
    "crf": Entry("sp2rl.learners.batch.crf:CRF", "conditional random field"),
    "direct": Entry("sp2rl.learners.batch.direct:DirectLoss", "direct loss minimisation"),
    "ramp": Entry("sp2rl.learners.batch.ramp:RampLoss", "structured ramp loss"),
    "probit": Entry("sp2rl.learners.batch.probit:ProbitLoss", "structured probit loss"),
    "orbit": Entry("sp2rl.learners.batch.orbit:OrbitLoss", "orbit loss"),
}

CLASSIFIERS = {
    "pa": Entry("sp2rl.classifiers.online:PassiveAggressive", "passive-aggressive (the default)"),
    "perceptron": Entry("sp2rl.classifiers.online:Perceptron", "averaged perceptron"),
    "logistic": Entry("sp2rl.classifiers.online:Logistic", "logistic regression by SGD"),
    "winnow": Entry("sp2rl.classifiers.online:Winnow", "balanced Winnow"),
    "trees": Entry("sp2rl.classifiers.estimators:boosted_trees", "scikit-learn's boosted trees"),
}

REDUCTIONS = {
    "wap": Entry("sp2rl.reductions.wap:WAP", "weighted all-pairs (the default)"),
    "regression": Entry(
        "sp2rl.reductions.regression:CostRegression", "one-against-all regression on costs"
    ),
    "filter_tree": Entry("sp2rl.reductions.filter_tree:FilterTree", "a knock-out tournament"),
    "sampled_pairs": Entry(
        "sp2rl.reductions.sampled_pairs:SampledPairs", "a sample of WAP's pairs"
    ),
    "softmax": Entry("sp2rl.reductions.softmax:Softmax", "cross-entropy, weighted by the costs"),
}

NETWORKS = {
    "network": Entry(
        "sp2rl.nn.settings:Network", "--network small, a Hugging Face model, or your own module"
    )
}


def build(what: str, choice: Any, entries: dict[str, Entry]) -> Any:
    """A new object for a built-in name; any other object as it is."""
    if not isinstance(choice, str):
        return choice
    check_choice(what, choice, entries)
    return entries[choice].load()()
