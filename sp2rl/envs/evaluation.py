"""Decode and score any agent with the same metrics as sp2rl's own models."""

from typing import Any

from sp2rl.envs.scenario import Scenario
from sp2rl.envs.stepping import step_through
from sp2rl.errors import InputError
from sp2rl.policies.agent import as_policy, has_memory, is_predictor
from sp2rl.policies.wrapping import Wrapping, is_a
from sp2rl.rollouts.following import roll_out
from sp2rl.search.batch import Batch, SearchBatch
from sp2rl.search.files import read_examples
from sp2rl.search.paths import Paths


def evaluate(agent: Any, env: Any, data: Any = None, batched: bool = False) -> dict[str, Any]:
    """Score an agent as a model's `evaluate` does.

    Parameters
    ----------
    agent : callable, model or Policy
        Whatever `as_policy` takes, or an agent with a memory.
    env : environment
        The environment that the agent knows, with its wrappers.
    data : path, str or (X, Y), optional
        Examples, read with the environment's vocabulary, encoding and format. By default its own.
    batched : bool, default=False
        Whether a callable takes and answers many observations at once.

    Returns
    -------
    dict
        The task's corpus metrics, the mean `loss` and the number of `examples`.
    """
    core = _core_of(env)
    X, Y = core.batch.X, core.batch.Y
    if data is not None:
        X, Y = read_examples(core.task, data, core.options.encoding, core.options.format)
    if _is_model(agent):
        return agent.evaluate(X, Y)
    batch = _own_examples(core) if data is None else Batch.of(core.task, X, Y).searchable()
    if not len(batch):
        raise InputError("there are no examples to score")
    return batch.evaluate(_decode(agent, env, batch, batched))


def predict(agent: Any, env: Any, X: Any = None, batched: bool = False) -> list[Any]:
    """The agent's output for each input of `X`, or else of the environment."""
    core = _core_of(env)
    if _is_model(agent):
        return agent.predict(core.batch.X if X is None else X)
    batch = _own_examples(core) if X is None else Batch.of(core.task, X).searchable()
    return batch.outputs(_decode(agent, env, batch, batched)) if len(batch) else []


def _core_of(env: Any) -> Any:
    cores = Wrapping.between(None, env).cores
    if not cores:
        raise InputError("expected an sp2rl environment, not None")
    return cores[0]


def _own_examples(core: Any) -> SearchBatch:
    """Encoded anew, since a training episode may end before the output is whole, as in ranking."""
    return Batch.for_more_training(core.task, core.batch.X, core.batch.Y).searchable()


def _decode(agent: Any, env: Any, batch: SearchBatch, batched: bool) -> Paths:
    """Many episodes at once where that changes nothing, and else by stepping through them."""
    if is_predictor(agent) or (callable(agent) and not isinstance(agent, type)):
        wrapping = Wrapping.between(agent, env)
        observer = wrapping.cores[0].observer
        # Another library's `predict` may carry a state from step to step.
        baselines = is_a(getattr(agent, "policy", agent), "BasePolicy")
        at_once = (baselines if is_predictor(agent) else batched) and not has_memory(agent)
        if not at_once or wrapping.beyond_normalising() or observer.form == "paper":
            observer.check_fits(batch.layout)
            return step_through(agent, wrapping, Scenario.of(batch, observer, None), batched)
    return roll_out(batch, as_policy(agent, env, batched))


def _is_model(agent: Any) -> bool:
    """Whether it is a fitted sp2rl model, which brings its own vocabulary and decoder."""
    return hasattr(agent, "fit_batch")
