"""PPO on raw observations: a small network learns to chunk from each sentence's final reward alone.

It uses no feature of sp2rl's and no oracle. Without arguments it trains briefly on the built-in,
generated sentences. For real ones:
    python examples/rl/raw_ppo.py conll2000:train conll2000:test --seconds 600
"""

import argparse
import time
from dataclasses import dataclass

import gymnasium
import numpy as np
import torch
from torch import nn

import sp2rl

CHUNKING = "sp2rl/Chunking-v0"
UNKNOWN, SUFFIX = 1, 3


@dataclass
class Settings:
    sentences: int = 32  # In one batch.
    group_size: int = 16  # Episodes on each sentence.
    epochs: int = 2
    learning_rate: float = 0.004
    clip: float = 0.2
    entropy: float = 0.3
    width: int = 128
    layers: int = 2
    dropout: float = (
        0.1  # The share of words that are hidden, so that unknown ones are learned too.
    )


class Agent(nn.Module):
    """An action's logit is its score at the token in focus, plus a score after each earlier tag."""

    def __init__(self, space, n_actions, settings):
        super().__init__()
        id_sizes = space["items"].high[0] + 1  # Word, case, then any further columns.
        self.ids = nn.ModuleList(nn.Embedding(int(size), 32) for size in id_sizes)
        self.letters = nn.Embedding(int(space["letters"].high.max()) + 1, 16)
        self.mix = nn.Linear(32 * len(id_sizes) + 16 * SUFFIX, settings.width)
        self.convolutions = nn.ModuleList(
            nn.Linear(3 * settings.width, settings.width) for _ in range(settings.layers)
        )
        self.scores = nn.Linear(settings.width, n_actions)
        self.transitions = nn.Parameter(torch.zeros(n_actions + 1, n_actions))
        nn.init.normal_(self.ids[0].weight, std=0.1)
        nn.init.zeros_(self.scores.weight)

    def encode(self, ids, suffixes, real):
        """The scores (tokens, actions) of the real tokens, one sentence after another."""
        columns = [table(ids[:, column]) for column, table in enumerate(self.ids)]
        hidden = self.mix(torch.cat([*columns, self.letters(suffixes).flatten(1)], 1))
        places = real.nonzero()[:, 1:]
        goes_on = places > 0  # A token's left neighbour is in its sentence.
        for convolution in self.convolutions:
            left, right = hidden.roll(1, 0) * goes_on, (hidden * goes_on).roll(-1, 0)
            hidden = hidden + convolution(torch.cat([left, hidden, right], 1)).relu()
        return self.scores(hidden)

    def log_probabilities(self, scores, tokens, last_tags, masks):
        logits = scores.index_select(0, tokens) + self.transitions.index_select(0, last_tags)
        return logits.masked_fill(masks == 0, -1e9).log_softmax(1)


def read_inputs(observations, group_size):
    """The arguments of `Agent.encode`, from the first copy of each group."""
    items, letters, counts = (
        torch.as_tensor(observations[key][::group_size]) for key in ("items", "letters", "n_items")
    )
    real = torch.arange(items.shape[1]) < counts
    letters = nn.functional.pad(letters[real].long(), (SUFFIX, 0))
    ends = (letters > 0).sum(1, keepdim=True)
    return items[real].long(), letters.gather(1, ends + torch.arange(SUFFIX)), real


@torch.no_grad()
def play(envs, agent, observations, info, scores, greedy=False):
    """Finish every copy's episode. Returns the steps as columns, and each copy's return."""
    counts = observations["n_items"][:: envs.group_size, 0]
    first_tokens = (counts.cumsum() - counts).repeat(envs.group_size)
    steps, returns, over = [], np.zeros(envs.num_envs), np.zeros(envs.num_envs, bool)
    while not over.all():
        focus = observations["focus"][:, 0]
        live = np.flatnonzero(focus >= 0)
        state = first_tokens + focus, observations["symbols"][:, 0], info["action_mask"]
        state = [torch.as_tensor(part[live]) for part in state]
        log_probabilities = agent.log_probabilities(scores, *state)
        if greedy:
            chosen = log_probabilities.argmax(1, keepdim=True)
        else:  # The Gumbel trick, which is quicker than torch.multinomial.
            noise = -(-torch.rand_like(log_probabilities).clamp(min=1e-20).log()).log()
            chosen = (log_probabilities + noise).argmax(1, keepdim=True)
        steps.append((torch.as_tensor(live), *state, chosen, log_probabilities.gather(1, chosen)))
        actions = np.zeros(envs.num_envs, np.int64)
        actions[live] = chosen[:, 0].numpy()
        observations, rewards, over, _, info = envs.step(actions)
        returns += rewards
    return map(torch.cat, zip(*steps, strict=True)), returns


def train(env, seconds, settings=None, seed=0, clock=time.perf_counter):
    """Returns the agent and the number of episodes that it played."""
    settings, start, episodes = settings or Settings(), clock(), 0
    torch.manual_seed(seed)
    size = settings.group_size
    envs = gymnasium.make_vec(
        CHUNKING, settings.sentences * size, like=env, wait_for_all=True, group_size=size
    )
    envs.reset(seed=seed)
    agent = Agent(envs.single_observation_space, int(envs.single_action_space.n), settings)
    optimiser = torch.optim.Adam(agent.parameters(), fused=True)
    while (left := 1 - (clock() - start) / seconds) > 0:
        optimiser.param_groups[0]["lr"] = settings.learning_rate * left

        # Each sentence is encoded once, for all the steps of all its episodes.
        observations, info = envs.reset()
        inputs = ids, _, _ = read_inputs(observations, size)
        ids[torch.rand(len(ids)) < settings.dropout, 0] = UNKNOWN
        scores = agent.encode(*inputs)
        (copies, *states, actions, old), returns = play(envs, agent, observations, info, scores)
        episodes += envs.num_envs

        # The baseline is the mean return of the sentence's other episodes, so there is no critic.
        # One wrong tag costs a long sentence less F, which multiplying by the length undoes.
        returns = returns.reshape(-1, size)
        leads = (returns - returns.mean(1, keepdims=True)).ravel() * size / (size - 1)
        advantages = torch.as_tensor(leads * observations["n_items"][:, 0]).float()[copies, None]

        for epoch in range(settings.epochs):
            scores = agent.encode(*inputs) if epoch else scores
            log_probabilities = agent.log_probabilities(scores, *states)
            ratios = (log_probabilities.gather(1, actions) - old).exp()
            clipped = ratios.clamp(1 - settings.clip, 1 + settings.clip)
            gain = torch.minimum(ratios * advantages, clipped * advantages).mean()
            entropy = -(log_probabilities.exp() * log_probabilities).sum(1).mean()
            optimiser.zero_grad()
            (-gain - settings.entropy * left * entropy).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
            optimiser.step()
    return agent, episodes


@torch.no_grad()
def evaluate(agent, env, data):
    """Decode greedily, a batch of sentences at a time, and score as sp2rl's own models are."""
    envs = gymnasium.make_vec(CHUNKING, 256, like=env, data=data, wait_for_all=True, shuffle=False)
    outputs, losses, count = [], [], len(envs.batch)
    while len(outputs) < count:
        observations, info = envs.reset()
        scores = agent.encode(*read_inputs(observations, 1))
        _, returns = play(envs, agent, observations, info, scores, greedy=True)
        outputs += envs.outputs()
        losses += list(-returns)
    return envs.batch.evaluation(outputs[:count], losses[:count])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", nargs="?", default="builtin:train")
    parser.add_argument("test", nargs="?", default="builtin:test")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--max-items", type=int, help="the most tokens that a sentence may have")
    args = parser.parse_args()

    env = sp2rl.envs.StructuredEnv(
        "chunking", args.train, observation="raw", max_items=args.max_items
    )
    agent, episodes = train(env, args.seconds)
    scores = evaluate(agent, env, args.test)
    print(f"{episodes:,} episodes   span F1 {scores['f1']:.3f}   mean loss {scores['loss']:.3f}")


if __name__ == "__main__":
    main()
