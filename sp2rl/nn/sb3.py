"""A features extractor that lets Stable-Baselines3 learn from raw observations."""

from typing import Any

from sp2rl import extras

extras.require("rl", "stable_baselines3")

import torch  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from torch import Tensor, nn  # noqa: E402

from sp2rl.errors import InputError, check_integer  # noqa: E402
from sp2rl.nn.observations import Categories, ItemWindows, Observations  # noqa: E402
from sp2rl.policies.raw import RawSpace  # noqa: E402


class RawExtractor(BaseFeaturesExtractor):
    """Encodes `observation="raw"` for a `MultiInputPolicy`, from a window about each item in focus.

    The state's features come from its focus, its symbols and the last action. Where actions have a
    focus or a symbol of their own, one network that they share adds a few features for each.

    Parameters
    ----------
    observation_space : gymnasium.spaces.Dict
        That of the environment. Stable-Baselines3 passes it.
    window : int, default=2
        How many neighbours of an item are seen on each side, or of a pixel in each direction. Items
        whose order means nothing are seen alone.
    item_size : int, default=64
        The size of one item's vector.
    state_size : int, default=128
        How many features describe the state.
    action_size : int, default=4
        How many features describe each action.

    Examples
    --------
    >>> options = {"features_extractor_class": sp2rl.nn.RawExtractor}
    >>> MaskablePPO("MultiInputPolicy", env, gamma=1.0, policy_kwargs=options)  # doctest: +SKIP
    """

    def __init__(
        self,
        observation_space: Any,
        window: int = 2,
        item_size: int = 64,
        state_size: int = 128,
        action_size: int = 4,
    ) -> None:
        space = observation_space
        if not isinstance(observation_space, RawSpace):
            raise InputError(
                'RawExtractor needs an environment with observation="raw", '
                "without wrappers that change its observations"
            )
        check_integer("window", window, 0)
        sizes = {"item_size": item_size, "state_size": state_size, "action_size": action_size}
        for name, size in sizes.items():
            check_integer(name, size, 1)
        n_described = space["action_symbols"].shape[0] if "action_symbols" in space.spaces else 0
        super().__init__(space, state_size + n_described * action_size)
        self.windows = ItemWindows(space, window, item_size)
        self.n_places = space["focus"].shape[0]
        self.symbols = Categories([*space["symbols"].high + 2, space["actions"].high[0] + 2], 16)
        self.state = nn.Linear(self.n_places * self.windows.size + self.symbols.size, state_size)
        self.actions = (
            _Actions(space, self.windows.size, state_size, action_size) if n_described else None
        )

    def forward(self, observations: Observations) -> Tensor:
        focus = observations["focus"].long()
        if (focus != observations["focus"]).any():
            raise InputError(
                "a wrapper has rescaled the raw observations: give VecNormalize norm_obs=False"
            )
        if "action_focus" in observations:
            focus = torch.cat([focus, observations["action_focus"].flatten(1).long()], 1)
        windows = self.windows(observations, focus)
        path = observations["actions"]
        last_action = path.gather(1, ((path >= 0).sum(1, keepdim=True) - 1).clamp(min=0))
        symbols = self.symbols(torch.cat([observations["symbols"], last_action], 1).long() + 1)
        state = self.state(torch.cat([windows[:, : self.n_places].flatten(1), symbols], 1)).relu()
        if self.actions is None:
            return state
        actions = self.actions(observations, state, windows[:, self.n_places :])
        return torch.cat([state, actions.flatten(1)], 1)


class _Actions(nn.Module):
    """Each legal action's features, from the state, its symbol, its items and how far off they are."""

    def __init__(self, space: Any, window_size: int, state_size: int, size: int) -> None:
        super().__init__()
        self.symbols = nn.Embedding(int(space["action_symbols"].high[0]) + 1, state_size)
        nn.init.normal_(self.symbols.weight, std=0.3)
        self.state = nn.Linear(state_size, state_size)
        self.out = nn.Linear(state_size, size)
        if "action_focus" in space.spaces:
            self.n_distances = space["focus"].shape[0] * space.ordered
            width = space["action_focus"].shape[1] * (window_size + self.n_distances)
            self.items = nn.Linear(width, state_size, bias=False)

    def forward(self, observations: Observations, state: Tensor, windows: Tensor) -> Tensor:
        symbols = observations["action_symbols"].long()
        legal = symbols >= 0
        rows = legal.nonzero()[:, 0]
        hidden = self.symbols(symbols[legal]) + self.state(state)[rows]
        if "action_focus" in observations:
            items = observations["action_focus"][legal][:, :, None]
            focus = observations["focus"][rows, None, : self.n_distances]
            distances = (items - focus) * ((items >= 0) & (focus >= 0))
            seen = windows.unflatten(1, (legal.shape[1], -1))[legal]
            described = torch.cat([seen, distances.sign() * distances.abs().log1p()], 2)
            hidden = hidden + self.items(described.flatten(1))
        features = state.new_zeros(*legal.shape, self.out.out_features)
        return features.index_put((legal,), self.out(hidden.relu()))
