"""Upgrade a file of format 1 to format 2.

Format 1 named sp2rl's classes by the modules that they were then in. It held boosted trees as
scikit-learn's own objects, which later versions of scikit-learn cannot build.
"""

from pkgutil import resolve_name
from typing import Any

from sp2rl.storage.estimators import StoredEstimator, dictionaries
from sp2rl.storage.soundness import check_part
from sp2rl.storage.tags import BY_TAG


def upgrade(manifest: dict[str, Any], estimators: dict[str, StoredEstimator]) -> None:
    """Replace class names by tags, and boosted trees by `BoostedTrees`, in place."""
    manifest["versions"] = {}  # Every state was at version 1, as is any without an entry.
    for node in list(dictionaries(manifest["model"])):
        content = node.get("component") or node.get("record")
        if len(node) == 1 and isinstance(content, dict) and content.get("class") in _TAGS:
            content["tag"] = _TAGS[content.pop("class")]
            if content["tag"] == "tournament":
                members = content["params"]["members"]
                members[:] = [_trees_of(member, estimators) or member for member in members]


def _trees_of(member: Any, estimators: dict[str, StoredEstimator]) -> Any:
    """The member as `BoostedTrees`, from its arrays alone; None if it is another classifier."""
    stored = estimators.get(member.get("estimator"))
    if stored is None or stored.schema["__class__"] != "HistGradientBoostingClassifier":
        return None
    state = _attributes(stored.schema)
    if state["is_categorical_"].get("content") != "null":
        return None
    files = [_attributes(each["content"][0])["nodes"] for each in state["_predictors"]["content"]]
    trees = resolve_name(BY_TAG["boosted-trees"].target).from_nodes(
        [stored.members.take_array(node["file"]) for node in files],
        stored.members.take_array(state["_baseline_prediction"]["file"]).item(),
    )
    check_part(trees)
    del estimators[member["estimator"]]
    return trees


def _attributes(node: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an object in a skops schema."""
    return node["content"]["content"]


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
