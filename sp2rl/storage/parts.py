"""Tags and migrations in model files: learners, reductions, classifiers, policies and `JointTask`.

They are listed here because importing their packages would slow the loading of every model.
"""

import numpy as np

from sp2rl.features.joint_scale import JointScale
from sp2rl.stored import StoredClass, StoredState


def _leave_joint_features_unscaled(state: StoredState) -> None:
    if state.fitted:
        state.fitted["scale_"] = JointScale.unscaled(np.ones(state.fitted["size_"], bool))


PARTS = [
    StoredClass("learner", "sp2rl.learners.base:Learner"),
    StoredClass("decoding-learner", "sp2rl.learners.batch.decoding_learner:DecodingLearner"),
    StoredClass("batch-trainer", "sp2rl.learners.batch.base:BatchTrainer"),
    StoredClass("imitation", "sp2rl.learners.search.imitation:Imitation"),
    StoredClass("cpi", "sp2rl.learners.search.cpi:CPI"),
    StoredClass("sequential-classifier", "sp2rl.learners.search.classifier:SequentialClassifier"),
    StoredClass("laso", "sp2rl.learners.search.laso:LaSO"),
    StoredClass("searn", "sp2rl.learners.search.searn:SEARN"),
    StoredClass("dagger", "sp2rl.learners.search.dagger:DAgger"),
    StoredClass("aggrevate", "sp2rl.learners.search.aggrevate:AggreVaTe"),
    StoredClass("lols", "sp2rl.learners.search.lols:LOLS"),
    StoredClass("reinforce", "sp2rl.learners.search.reinforce:REINFORCE"),
    StoredClass("structured-perceptron", "sp2rl.learners.batch.perceptron:StructuredPerceptron"),
    StoredClass("structured-pa", "sp2rl.learners.batch.pa:StructuredPA"),
    StoredClass("ssvm", "sp2rl.learners.batch.ssvm:SSVM"),
    StoredClass("crf", "sp2rl.learners.batch.crf:CRF"),
    StoredClass("direct-loss", "sp2rl.learners.batch.direct:DirectLoss"),
    StoredClass("ramp-loss", "sp2rl.learners.batch.ramp:RampLoss"),
    StoredClass("probit-loss", "sp2rl.learners.batch.probit:ProbitLoss"),
    StoredClass("orbit-loss", "sp2rl.learners.batch.orbit:OrbitLoss"),
    StoredClass("wap", "sp2rl.reductions.wap:WAP"),
    StoredClass("cost-regression", "sp2rl.reductions.regression:CostRegression"),
    StoredClass("filter-tree", "sp2rl.reductions.filter_tree:FilterTree"),
    StoredClass("sampled-pairs", "sp2rl.reductions.sampled_pairs:SampledPairs"),
    StoredClass("softmax", "sp2rl.reductions.softmax:Softmax"),
    StoredClass("costing", "sp2rl.reductions.costing:Costing"),
    StoredClass(
        "cost-sensitive-classifier", "sp2rl.reductions.cost_sensitive:CostSensitiveClassifier"
    ),
    StoredClass("passive-aggressive", "sp2rl.classifiers.online:PassiveAggressive"),
    StoredClass("perceptron", "sp2rl.classifiers.online:Perceptron"),
    StoredClass("logistic", "sp2rl.classifiers.online:Logistic"),
    StoredClass("winnow", "sp2rl.classifiers.online:Winnow"),
    StoredClass("boosted-trees", "sp2rl.classifiers.forests:BoostedTrees"),
    StoredClass("forest", "sp2rl.classifiers.forests:Forest"),
    StoredClass("linear-policy", "sp2rl.policies.linear:LinearPolicy"),
    StoredClass("mixture", "sp2rl.policies.mixture:Mixture"),
    StoredClass("tournament", "sp2rl.policies.tournament:Tournament"),
    StoredClass("knockout", "sp2rl.policies.knockout:Knockout"),
    StoredClass("least-cost", "sp2rl.policies.regressors:LeastCost"),
    StoredClass("random-policy", "sp2rl.policies.reference:RandomPolicy"),
    StoredClass("oracle-policy", "sp2rl.policies.reference:OraclePolicy"),
    StoredClass("agent-policy", "sp2rl.policies.agent:AgentPolicy"),
    StoredClass("column-choice", "sp2rl.classifiers.matrices:ColumnChoice"),
    StoredClass("pair-differences", "sp2rl.classifiers.pair_inputs:Differences"),
    StoredClass("pair-state-and-actions", "sp2rl.classifiers.pair_inputs:StateAndActions"),
    StoredClass("layout", "sp2rl.search.contract:Layout"),
    StoredClass("joint-task", "sp2rl.search.joint_task:JointTask", _leave_joint_features_unscaled),
]
