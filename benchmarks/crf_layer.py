"""Time `sp2rl.nn.CRF` beside pytorch-crf, on the same random scores, and check that they agree."""

import copy
from collections.abc import Callable
from typing import Any

import torch
import torchcrf
from harness import Page, alternate, data_folder, timed

from sp2rl.nn import CRF

SHAPES = [(32, 50, 23), (32, 128, 9), (16, 50, 120), (1, 25, 9), (4, 30, 500)]
SECONDS = 0.1
"""About how long each round repeats a job."""


def milliseconds(jobs: dict[str, Callable[[], Any]]) -> dict[str, float]:
    repeats = {}
    for name, job in jobs.items():
        job()
        repeats[name] = max(1, int(SECONDS / timed(job).seconds))

    def repeated(name: str) -> Callable[[], None]:
        def run() -> None:
            for _ in range(repeats[name]):
                jobs[name]()

        return run

    times = alternate({name: repeated(name) for name in jobs}, rounds=7)
    return {name: 1000 * times[name].seconds / repeats[name] for name in jobs}


def compare(shape: tuple[int, int, int], scores: str = "normal") -> dict[str, object]:
    torch.manual_seed(0)
    emissions, tags = torch.randn(shape), torch.randint(shape[2], shape[:2])
    mask = torch.ones(shape[:2], dtype=torch.bool)
    ours, peer = CRF(shape[2], batch_first=True), torchcrf.CRF(shape[2], batch_first=True)
    if scores != "normal":
        ours.transitions.data[torch.rand(shape[2], shape[2]) < 0.4] = -1e4
        emissions *= 100 if scores == "conflicting" else 3
    peer.load_state_dict(ours.state_dict())

    def train(layer: torch.nn.Module, emissions: torch.Tensor = emissions) -> list[torch.Tensor]:
        inputs = emissions.detach().requires_grad_()
        loss = -layer(inputs, tags, mask)
        return [loss, *torch.autograd.grad(loss, [inputs, *layer.parameters()])]

    @torch.no_grad()
    def decode(layer: Any, emissions: torch.Tensor = emissions) -> list[list[int]]:
        return layer.decode(emissions, mask)

    exact = copy.deepcopy(peer).double()
    expected = [tensor.float() for tensor in train(exact, emissions.double())]
    torch.testing.assert_close(train(ours), expected, rtol=1e-5, atol=1e-4)
    assert decode(ours) == decode(exact, emissions.double())

    row: dict[str, object] = {"batch × length × tags": " × ".join(map(str, shape))}
    for name, job in (("loss", train), ("decode", decode)):
        times = milliseconds({"peer": lambda job=job: job(peer), "ours": lambda job=job: job(ours)})
        row[f"{name}: pytorch-crf"], row[f"{name}: sp2rl"] = times["peer"], times["ours"]
        row[f"{name}: speed-up"] = times["peer"] / times["ours"]
    return row


def main() -> None:
    data_folder()
    torch.set_num_threads(1)
    page = Page("The CRF layer", ["torch", "pytorch-crf"])
    page.table(
        "Beside pytorch-crf",
        "Milliseconds a call, on one thread, in float32: the median of seven rounds in turn. `loss` "
        "is the log-likelihood with its gradients, and `decode` runs under `no_grad`. Emissions are "
        "standard normal and no step is masked. The paths equal those of pytorch-crf in float64, and "
        "the values and gradients agree with its own to 1e-4 plus a relative 1e-5.",
        [compare(shape) for shape in SHAPES],
    )
    page.table(
        "With forbidden transitions",
        "As above, with 40% of the transitions at -10,000. `moderate` emissions have a standard "
        "deviation of 3. `conflicting` ones have 100, so they insist on forbidden transitions, and "
        "the layer sums in log space.",
        [{"emissions": kind} | compare(SHAPES[0], kind) for kind in ("moderate", "conflicting")],
    )


if __name__ == "__main__":
    main()
