"""The step from format 1, which named sp2rl's classes by the modules that they were then in."""

from typing import Any


def upgrade(manifest: dict[str, Any]) -> dict[str, Any]:
    """Every state was at version 1, which is what a part without an entry in `versions` has."""
    return {**manifest, "versions": {}, "model": _with_tags(manifest["model"])}


def _with_tags(node: Any) -> Any:
    if isinstance(node, list):
        return list(map(_with_tags, node))
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind not in ("component", "record"):
        return {kind: _with_tags(content)}
    name = content["class"]
    named: dict[str, Any] = {"tag": _TAGS[name]} if name in _TAGS else {"class": name}
    for group in content.keys() - {"class"}:
        named[group] = {key: _with_tags(value) for key, value in content[group].items()}
    return {kind: named}


_TAGS = {
    "sp2rl.classifiers.online:Logistic": "logistic",
    "sp2rl.classifiers.online:PassiveAggressive": "passive-aggressive",
    "sp2rl.classifiers.online:Perceptron": "perceptron",
    "sp2rl.classifiers.online:Winnow": "winnow",
    "sp2rl.features.frames:FrameFeatures": "frame-features",
    "sp2rl.features.landmarks:Landmarks": "landmarks",
    "sp2rl.features.lexicon:Lexicon": "lexicon",
    "sp2rl.features.ngrams:NGrams": "ngrams",
    "sp2rl.features.pixels:Planes": "planes",
    "sp2rl.features.rewrites:Rewrites": "rewrites",
    "sp2rl.features.rows:Rows": "rows",
    "sp2rl.features.scaling:Scaling": "scaling",
    "sp2rl.features.schema:Schema": "schema",
    "sp2rl.features.sequences:SequenceFeatures": "sequence-features",
    "sp2rl.features.vectors:VectorFeatures": "vector-features",
    "sp2rl.features.vocabulary:Vocabulary": "vocabulary",
    "sp2rl.learners.batch.crf:CRF": "crf",
    "sp2rl.learners.batch.direct:DirectLoss": "direct-loss",
    "sp2rl.learners.batch.orbit:OrbitLoss": "orbit-loss",
    "sp2rl.learners.batch.pa:StructuredPA": "structured-pa",
    "sp2rl.learners.batch.perceptron:StructuredPerceptron": "structured-perceptron",
    "sp2rl.learners.batch.probit:ProbitLoss": "probit-loss",
    "sp2rl.learners.batch.ramp:RampLoss": "ramp-loss",
    "sp2rl.learners.batch.ssvm:SSVM": "ssvm",
    "sp2rl.learners.search.aggrevate:AggreVaTe": "aggrevate",
    "sp2rl.learners.search.classifier:SequentialClassifier": "sequential-classifier",
    "sp2rl.learners.search.cpi:CPI": "cpi",
    "sp2rl.learners.search.dagger:DAgger": "dagger",
    "sp2rl.learners.search.laso:LaSO": "laso",
    "sp2rl.learners.search.lols:LOLS": "lols",
    "sp2rl.learners.search.reinforce:REINFORCE": "reinforce",
    "sp2rl.learners.search.searn:SEARN": "searn",
    "sp2rl.linear.joint:ColumnChoice": "column-choice",
    "sp2rl.linear.pair_inputs:Differences": "pair-differences",
    "sp2rl.linear.pair_inputs:StateAndActions": "pair-state-and-actions",
    "sp2rl.linear.weights:Layout": "layout",
    "sp2rl.policies.agent:AgentPolicy": "agent-policy",
    "sp2rl.policies.knockout:Knockout": "knockout",
    "sp2rl.policies.linear:LinearPolicy": "linear-policy",
    "sp2rl.policies.mixture:Mixture": "mixture",
    "sp2rl.policies.reference:OraclePolicy": "oracle-policy",
    "sp2rl.policies.reference:RandomPolicy": "random-policy",
    "sp2rl.policies.regressors:LeastCost": "least-cost",
    "sp2rl.policies.tournament:Tournament": "tournament",
    "sp2rl.reductions.cost_sensitive:CostSensitiveClassifier": "cost-sensitive-classifier",
    "sp2rl.reductions.costing:Costing": "costing",
    "sp2rl.reductions.filter_tree:FilterTree": "filter-tree",
    "sp2rl.reductions.regression:CostRegression": "cost-regression",
    "sp2rl.reductions.sampled_pairs:SampledPairs": "sampled-pairs",
    "sp2rl.reductions.wap:WAP": "wap",
    "sp2rl.search.named:ActionNames": "action-names",
    "sp2rl.search.named:FeatureNames": "feature-names",
    "sp2rl.search.survey:Survey": "survey",
    "sp2rl.tasks.chunking:Chunking": "chunking",
    "sp2rl.tasks.multiclass:Multiclass": "multiclass",
    "sp2rl.tasks.multilabel:Multilabel": "multilabel",
    "sp2rl.tasks.ocr:OCR": "ocr",
    "sp2rl.tasks.ordering:WordOrdering": "ordering",
    "sp2rl.tasks.parsing:Parsing": "parsing",
    "sp2rl.tasks.ranking:Ranking": "ranking",
    "sp2rl.tasks.segmentation:Segmentation": "segmentation",
    "sp2rl.tasks.tagging:Tagging": "tagging",
    "sp2rl.tasks.transduction:Transduction": "transduction",
    "sp2rl.tasks.vowel:VowelDuration": "vowel",
}
