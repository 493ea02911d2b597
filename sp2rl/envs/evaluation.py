"""Decode and score any agent as sp2rl's own models are: in batches, with the same metrics."""

from typing import Any

from sp2rl.envs.scenario import scenario_of
from sp2rl.errors import InputError
from sp2rl.policies.agent import as_policy
from sp2rl.search.batch import Batch
from sp2rl.search.examples import read_examples
from sp2rl.search.rollouts import roll_out


def evaluate(agent: Any, env: Any, data: Any = None, batched: bool = False) -> dict[str, Any]:
    """The task's corpus metrics, the mean `loss` and the number of `examples`.

    `agent` is whatever `as_policy` takes, and `env` is the environment that it knows. The examples
    are those of `data`, read with the environment's vocabulary, or else the environment's own.
    """
    batch = _batch_of(env)
    X, Y = (batch.X, batch.Y)
    if data is not None:
        X, Y = read_examples(batch.task, data, env.unwrapped.options.encoding)
    if _is_model(agent):
        return agent.evaluate(X, Y)
    batch = batch if data is None else Batch.of(batch.task, X, Y)
    if not len(batch):
        raise InputError("there are no examples to score")
    paths = roll_out(batch, as_policy(agent, env, batched))
    return batch.scores(batch.outputs(paths), batch.losses(paths))


def predict(agent: Any, env: Any, X: Any = None, batched: bool = False) -> list[Any]:
    """The agent's output for each input of `X`, or else of the environment."""
    batch = _batch_of(env)
    if _is_model(agent):
        return agent.predict(batch.X if X is None else X)
    batch = batch if X is None else Batch.of(batch.task, X)
    return batch.outputs(roll_out(batch, as_policy(agent, env, batched)))


def _batch_of(env: Any) -> Batch:
    scenario = scenario_of(env)
    if scenario is None:
        raise InputError(f"expected an sp2rl environment, not {env!r:.80}")
    return scenario.batch


def _is_model(agent: Any) -> bool:
    """A model brings its own vocabulary and decoder."""
    return hasattr(agent, "fit_batch")
