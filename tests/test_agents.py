import zlib

import gymnasium
import numpy as np
import pytest

import sp2rl
from sp2rl import InputError, envs
from sp2rl.policies import OraclePolicy
from sp2rl.tasks import Chunking

CHUNKING = "sp2rl/Chunking-v0"
X, Y = (part[:60] for part in Chunking().sample_data("train"))
TEST = tuple(part[:15] for part in Chunking().sample_data("test"))


@pytest.fixture(scope="module")
def model():
    return sp2rl.CPI(Chunking(), alpha=1).fit(X, Y)


def fussy(observation, mask):
    """Its action, legal or not, depends on every bit that it is shown."""
    parts = observation if isinstance(observation, dict) else {"": observation}
    shown = b"".join(parts[key].tobytes() for key in sorted(parts)) + mask.tobytes()
    return zlib.crc32(shown) % len(mask)


def step_through(env, agent):
    env = envs.EachExampleOnce(env)
    while env.remaining:
        (observation, info), ended = env.reset(), False
        while not ended:
            observation, _, ended, _, info = env.step(agent(observation, info["action_mask"]))
    return env


@pytest.mark.parametrize("form", ["dense", "sparse", "rllib"])
@pytest.mark.parametrize("name", [CHUNKING, "sp2rl/Ranking-v0"])
def test_an_agent_is_shown_in_batches_what_the_environment_shows(name, form):
    train = gymnasium.make(name, data=(X, Y) if name == CHUNKING else None, observation=form)
    data = TEST if name == CHUNKING else train.task.sample_data("test")
    stepped = step_through(gymnasium.make(name, like=train, data=data), fussy)
    np.testing.assert_equal(envs.predict(fussy, train, data[0]), stepped.outputs)
    assert envs.evaluate(fussy, train, data) == stepped.evaluation()


def test_a_batched_agent_gives_the_same_outputs():
    env = gymnasium.make(CHUNKING, data=(X, Y), observation_size=50)

    def all_at_once(observations, masks):
        return list(map(fussy, observations, masks))

    assert envs.predict(all_at_once, env, batched=True) == envs.predict(fussy, env)


def test_a_fitted_model_acts_in_the_environment_as_it_predicts(model):
    env = gymnasium.make(CHUNKING, like=model, data=TEST)
    stepped = step_through(env, lambda *_: env.action_of(model))
    assert stepped.outputs == model.predict(TEST[0]) == envs.predict(model, env)
    assert stepped.evaluation() == model.evaluate(*TEST) == envs.evaluate(model, env)
    assert step_through(env, lambda *_: env.action_of(OraclePolicy())).outputs == TEST[1]


def test_a_model_of_another_vocabulary_is_refused(model):
    env = gymnasium.make(CHUNKING, data=TEST)
    env.reset()
    with pytest.raises(InputError, match="like="):
        env.action_of(model)


def test_sparse_observations_index_a_models_weights(model):
    weights = model.policy_.weights.per_action

    def linear(observation, mask):
        scores = observation["values"] @ weights[observation["ids"], : len(mask)]
        return np.where(mask, scores, -np.inf).argmax()

    env = gymnasium.make(CHUNKING, like=model, data=TEST, observation="sparse")
    assert envs.predict(linear, env) == model.predict(TEST[0])


@pytest.mark.parametrize("role", ["roll_in", "roll_out"])
def test_an_agent_rolls_in_and_out(role):
    calls = []

    def outside(observations, masks):
        calls.append(len(masks))
        return np.zeros(len(masks), int)

    agent = sp2rl.as_policy(outside, batched=True)
    learner = sp2rl.DAgger(Chunking(), max_iter=2, **{role: agent}).fit(X[:20], Y[:20])
    assert sum(calls) >= sum(map(len, X[:20]))
    assert learner.score(X[:20], Y[:20]) > -0.9


@pytest.mark.parametrize(
    ("agent", "batched", "message"),
    [
        (lambda observation, mask: 99, False, "action 99 is out of range"),
        (lambda observation, mask: mask, False, "one whole number, not an array of shape"),
        (lambda observation, mask: None, False, "not None"),
        (lambda observations, masks: 0, True, "one for each observation"),
        ("greedy", False, "must be a function"),
        (sp2rl.CPI(Chunking()), False, "not fitted"),
    ],
)
def test_a_wrong_agent_is_refused(agent, batched, message):
    with pytest.raises(InputError, match=message):
        envs.evaluate(agent, gymnasium.make(CHUNKING, data=TEST), batched=batched)
