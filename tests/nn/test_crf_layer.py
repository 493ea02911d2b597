"""The CRF layer against pytorch-crf, enumeration and finite differences."""

import copy
import pickle
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest

torch = pytest.importorskip("torch")
torchcrf = pytest.importorskip("torchcrf")

from sp2rl.decoders import tag_trellis
from sp2rl.errors import InputError
from sp2rl.nn import (
    CRF,
    ForbiddenTransitions,
    forbidden_by_labels,
    structured_hinge_loss,
)

INF = float("inf")
close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def layer(n_tags, batch_first=True, spread=1.0, **options):
    crf = CRF(n_tags, batch_first, **options)
    for parameter in crf.parameters():
        torch.nn.init.normal_(parameter, std=spread)
    return crf


def peer_of(crf):
    peer = torchcrf.CRF(crf.num_tags, crf.batch_first).double()
    peer.load_state_dict(crf.state_dict())
    return peer


def batch(n_sequences, length, n_tags):
    lengths = torch.randint(1, length + 1, (n_sequences, 1))
    lengths[0], lengths[-1] = 1, length
    emissions = torch.randn(n_sequences, length, n_tags)
    return emissions, torch.randint(n_tags, (n_sequences, length)), torch.arange(length) < lengths


def with_gradients(crf, emissions, compute):
    """The result, and the gradients of a weighted sum of it, in double."""
    emissions = emissions.detach().to(crf.transitions.dtype).requires_grad_()
    result = compute(crf, emissions)
    weights = torch.linspace(-1, 2, result.numel(), dtype=result.dtype).reshape(result.shape)
    gradients = torch.autograd.grad(
        result, [emissions, *crf.parameters()], weights, materialize_grads=True
    )
    return [tensor.double() for tensor in (result, *gradients)]


def enumerated(crf, emissions):
    """Every path of one sequence, and its score in double."""
    paths = torch.tensor(list(product(range(crf.num_tags), repeat=len(emissions))))
    parts = crf.transitions, crf.start_transitions, crf.end_transitions
    between, start, end = (
        part.double()
        if crf.forbidden is None
        else part.double().masked_fill(crf.forbidden[i], -INF)
        for i, part in enumerate(parts)
    )
    scores = emissions.double()[torch.arange(len(emissions)), paths].sum(1)
    scores = scores + between[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths, scores + start[paths[:, 0]] + end[paths[:, -1]]


@pytest.mark.parametrize("reduction", ["sum", "mean", "token_mean", "none"])
@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("n_tags", [1, 5, 9, 23, 33, 70])
def test_values_gradients_and_paths_are_those_of_pytorch_crf(n_tags, batch_first, reduction):
    crf, tensors = layer(n_tags, batch_first), batch(4, 40, n_tags)
    emissions, tags, mask = tensors if batch_first else (x.transpose(0, 1) for x in tensors)

    def likelihood(crf, emissions):
        return crf(emissions, tags, mask, reduction)

    expected = with_gradients(peer_of(crf), emissions, likelihood)
    close(with_gradients(crf, emissions, likelihood), expected, atol=1e-4, rtol=1e-5)
    assert crf.decode(emissions, mask) == peer_of(crf).decode(emissions.double(), mask)
    assert crf.decode(emissions) == peer_of(crf).decode(emissions.double(), torch.ones_like(mask))
    close(with_gradients(crf.double(), emissions, likelihood), expected, atol=1e-10, rtol=1e-7)


def test_a_seed_gives_the_parameters_of_pytorch_crf():
    ours = CRF(7)
    torch.manual_seed(0)
    theirs = torchcrf.CRF(7)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
    assert repr(ours) == repr(theirs)


@pytest.mark.parametrize("kind", [CRF, torchcrf.CRF])
@pytest.mark.parametrize(
    "misuse",
    [
        lambda kind, x, y: kind(0),
        lambda kind, x, y: kind(3)(x[0], y),
        lambda kind, x, y: kind(4)(x, y),
        lambda kind, x, y: kind(3)(x, y[:1]),
        lambda kind, x, y: kind(3)(x, y, y[:1] == 0),
        lambda kind, x, y: kind(3)(x, y, reduction="max"),
        lambda kind, x, y: kind(3).decode(x, torch.tensor([[True, False]] * 4)),
    ],
)
def test_both_layers_refuse_with_a_value_error(kind, misuse):
    with pytest.raises(ValueError):
        misuse(kind, torch.zeros(4, 2, 3), torch.zeros(4, 2, dtype=torch.long))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("extreme", [20.0, -35.0, 100.0, -300.0, 1e4, -1e4, -1e9, -INF])
def test_extreme_scores_give_the_values_of_enumeration(extreme, dtype):
    for _ in range(25):
        crf, emissions = layer(3).to(dtype), torch.randn(1, 5, 3, dtype=dtype)
        with torch.no_grad():
            for scores in (emissions, *crf.parameters()):
                scores[torch.rand(scores.shape) < 0.35] += extreme
        paths, scores = enumerated(crf, emissions[0])
        if scores.max() == -INF:
            for method in (crf.decode, crf.marginals, crf.log_partition):
                with pytest.raises(InputError, match="every path of sequence 0 is forbidden"):
                    method(emissions)
            continue
        best = paths[scores.argmax()][None]

        def reference(crf, emissions, best=best):
            paths, scores = enumerated(crf, emissions[0])
            return scores[(paths == best).all(1)][0] - scores.logsumexp(0)

        close(
            with_gradients(crf, emissions, lambda crf, x, best=best: crf(x, best)),
            with_gradients(crf, emissions, reference),
            atol=2e-5,
            rtol=1e-5,
        )
        found = (paths == torch.tensor(crf.decode(emissions))).all(1)
        assert scores[found] >= scores.max() - 1e-4


def test_a_path_that_falls_far_behind_and_then_wins_is_counted():
    crf = layer(2, spread=0.0, forbidden=ForbiddenTransitions(~torch.eye(2, dtype=torch.bool)))
    emissions = torch.zeros(1, 200, 2)
    emissions[0, :50, 0] = emissions[0, 150:, 0] = 5
    emissions[0, 50:150, 1] = 6
    close(crf.log_partition(emissions), torch.tensor([600.0]))
    close(crf.marginals(emissions)[0, :, 1], torch.ones(200))


def test_forbidding_by_a_low_score_keeps_the_fast_route_and_exact_zeros(monkeypatch):
    monkeypatch.setattr(tag_trellis, "add_in_log_space", None)
    crf, (emissions, _, mask) = layer(5), batch(8, 60, 5)
    with torch.no_grad():
        crf.transitions[0, 2] = crf.start_transitions[2] = -1e4
    crf.log_partition(3 * emissions, mask).sum().backward()
    assert crf.transitions.grad[0, 2] == crf.start_transitions.grad[2] == 0
    assert not crf.marginals(emissions, mask)[:, 0, 2].any()


@pytest.mark.parametrize("length", [2000, 3000])
def test_long_sequences_stay_precise(length):
    crf, (emissions, tags, mask) = layer(4), batch(1, length, 4)
    close(
        *(
            with_gradients(one, emissions + 50, lambda crf, x: crf(x, tags, mask))
            for one in (crf, peer_of(crf))
        ),
        atol=1e-3,
        rtol=1e-5,
    )
    assert crf.decode(emissions) == peer_of(crf).decode(emissions.double(), mask)


@pytest.mark.parametrize("mask_type", [torch.bool, torch.uint8, torch.long, torch.float32])
def test_masked_steps_are_skipped_whatever_they_hold(mask_type):
    crf, (emissions, tags, _) = layer(4), batch(3, 6, 4)
    mask = torch.tensor([[0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 0], [0, 0, 0, 1, 0, 0]]).bool()
    emissions[~mask], tags[~mask] = torch.nan, -100
    peer, given = peer_of(crf), mask.to(mask_type)

    def each_alone(crf, x):
        return torch.stack(
            [crf(x[i, m][None], tags[i, m][None], m[m][None]) for i, m in enumerate(mask)]
        )

    ours = with_gradients(crf, emissions, lambda crf, x: crf(x, tags, given, "none"))
    close(ours, with_gradients(peer, emissions, each_alone), atol=1e-5, rtol=1e-5)
    best = [peer.decode(emissions[i, m][None].double(), m[m][None])[0] for i, m in enumerate(mask)]
    assert crf.decode(emissions, given) == best
    assert [ranked[0][0] for ranked in crf.n_best(emissions, 2, given)] == best
    close(crf.marginals(emissions, given).sum(2), mask.float())
    assert structured_hinge_loss(crf, emissions, tags, given).isfinite()


def constrained_layer(batch_first=True):
    return layer(3, batch_first, forbidden=forbidden_by_labels(["O", "B-X", "I-X"]))


@pytest.mark.parametrize("length", [1, 2, 5])
@pytest.mark.parametrize("n", [1, 7, 10**9])
def test_marginals_and_n_best_lists_against_enumeration(length, n):
    crf, emissions = constrained_layer(batch_first=False), torch.randn(length, 2, 3)
    marginals, lists = crf.marginals(emissions), crf.n_best(emissions, n)
    for sequence in range(2):
        paths, scores = enumerated(crf, emissions[:, sequence])
        expected = scores.softmax(0) @ torch.nn.functional.one_hot(paths, 3).double().flatten(1)
        close(marginals[:, sequence].flatten(), expected.float())
        order = scores.argsort(descending=True)[: min(n, scores.isfinite().sum().item())]
        tags, values = zip(*lists[sequence], strict=True)
        assert list(tags) == paths[order].tolist()
        assert values == pytest.approx(scores.log_softmax(0)[order].tolist())


def test_n_best_lists_of_long_or_tied_paths_are_distinct_and_rightly_scored():
    for crf, emissions in (
        (layer(4), torch.randn(1, 90, 4)),
        (layer(4, spread=0), torch.zeros(1, 3, 4)),
    ):
        tags, values = zip(*crf.n_best(emissions, 40)[0], strict=True)
        assert len(set(map(tuple, tags))) == 40 and list(values) == sorted(values, reverse=True)
        expected = crf(emissions.expand(40, -1, -1), torch.tensor(tags), reduction="none")
        assert values == pytest.approx(expected.tolist(), abs=1e-4)


def test_partly_known_tags_are_summed_over():
    crf, emissions = constrained_layer(), torch.randn(1, 5, 3)
    tags = torch.tensor([[-1, 2, -1, 0, -1]])
    sets = torch.tensor([[[1, 1, 1], [0, 0, 1], [1, 1, 1], [1, 0, 0], [1, 1, 1]]]).bool()

    def reference(crf, emissions):
        paths, scores = enumerated(crf, emissions[0])
        return scores[sets[0, torch.arange(5), paths].all(1)].logsumexp(0) - scores.logsumexp(0)

    def check(compute):
        expected = with_gradients(crf, emissions, reference)
        close(with_gradients(crf, emissions, compute), expected, atol=1e-5, rtol=1e-5)

    check(lambda crf, x: crf(x, tags, unknown=-1))
    sets[0, 2, 1] = sets[0, 4, 0] = False
    check(lambda crf, x: crf(x, sets))


@pytest.mark.parametrize("given_costs", [False, True])
def test_the_hinge_against_enumeration(given_costs):
    crf, emissions = constrained_layer(), torch.randn(2, 5, 3)
    tags = torch.tensor([[1, 2, 0, 0, 1], [0, 1, 1, 2, 2]])
    costs = 3 * torch.rand(2, 5, 3) if given_costs else 1.0 - torch.nn.functional.one_hot(tags, 3)

    def reference(crf, emissions):
        losses = []
        for raised, gold in zip(emissions + costs, tags, strict=True):
            paths, scores = enumerated(crf, raised)
            losses.append(scores.max() - scores[(paths == gold).all(1)][0])
        return torch.stack(losses)

    def hinge(crf, x):
        return structured_hinge_loss(
            crf, x, tags, None, "none", costs=costs if given_costs else None
        )

    expected = with_gradients(crf, emissions, reference)
    close(with_gradients(crf, emissions, hinge), expected, atol=1e-5, rtol=1e-5)
    assert structured_hinge_loss(crf, 50.0 * torch.nn.functional.one_hot(tags, 3), tags) == 0


@pytest.mark.parametrize("spread", [1.0, 400.0])
def test_gradients_match_finite_differences(spread):
    crf, (emissions, tags, mask) = layer(3, spread=spread).double(), batch(3, 4, 3)
    names = list(crf.state_dict())

    def likelihood(emissions, *parameters):
        arguments = emissions, tags, mask, "none"
        return torch.func.functional_call(crf, dict(zip(names, parameters, strict=True)), arguments)

    assert torch.autograd.gradcheck(
        likelihood, (emissions.double().requires_grad_(), *crf.parameters())
    )


@pytest.mark.parametrize("scheme", ["BI", "BIES", "BILU"])
def test_labels_forbid_exactly_the_ill_formed_sequences(scheme):
    labels = ["O", *(f"{role}-{kind}" for kind in "xy" for role in scheme)]
    span = r"B-(.)(I-\1)*" if scheme == "BI" else r"B-(.)(I-\1)*[EL]-\1|[SU]-."
    crf = layer(len(labels), forbidden=forbidden_by_labels(dict(enumerate(labels))))
    paths, scores = enumerated(crf, torch.zeros(3, len(labels)))
    texts = ("".join(labels[tag] for tag in path) for path in paths.tolist())
    assert scores.isfinite().tolist() == [bool(re.fullmatch(f"(?:O|{span})*", x)) for x in texts]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("whole_layer", [False, True])
def test_half_precision_is_summed_in_float32(dtype, whole_layer):
    crf, (emissions, tags, mask) = layer(5).to(dtype).float(), batch(3, 9, 5)
    emissions = emissions.to(dtype).requires_grad_()
    expected = crf(emissions.float(), tags, mask)
    result = (copy.deepcopy(crf).to(dtype) if whole_layer else crf)(emissions, tags, mask)
    close(result, expected)
    close(*(torch.autograd.grad(value, emissions) for value in (result, expected)))


def test_autocast_no_grad_and_inference_mode():
    crf, (inputs, tags, mask), head = layer(5), batch(3, 9, 5), torch.nn.Linear(5, 5)
    with torch.autocast("cpu", torch.bfloat16):
        emissions = head(inputs)
        result = crf(emissions, tags, mask)
    result.backward()
    assert head.weight.grad.any()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            again = crf(emissions.float(), tags, mask)
        assert again == result and not again.requires_grad


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_results_and_gradients_return_to_the_device():
    crf, (emissions, tags, mask) = constrained_layer(), batch(3, 9, 3)
    tags = tags.clamp(max=1)
    expected = with_gradients(crf, emissions, lambda crf, x: crf(x, tags, mask))
    found = with_gradients(
        crf.cuda(), emissions.cuda(), lambda crf, x: crf(x, tags.cuda(), mask.cuda())
    )
    close(found, [tensor.cuda() for tensor in expected])
    assert crf.marginals(emissions.cuda()).is_cuda


def test_a_compiled_model_gives_the_same():
    crf, (emissions, tags, mask) = layer(5), batch(3, 9, 5)

    def loss(crf, x):
        return -crf(x.tanh(), tags, mask) + structured_hinge_loss(crf, 2 * x, tags, mask)

    compiled = torch.compile(loss, backend="aot_eager")
    close(with_gradients(crf, emissions, compiled), with_gradients(crf, emissions, loss))
    decode = torch.compile(lambda x: crf.decode(2 * x, mask), backend="aot_eager")
    assert decode(emissions) == crf.decode(2 * emissions, mask)


def test_copies_keep_what_is_forbidden_and_threads_do_not_meet():
    crf, inputs = constrained_layer(), torch.randn(8, 16, 300, 3)
    expected = [crf.marginals(emissions) for emissions in inputs]
    for twin in (copy.deepcopy(crf), pickle.loads(pickle.dumps(crf))):
        with ThreadPoolExecutor(2) as pool:
            close(list(pool.map(twin.marginals, inputs)), expected, atol=0, rtol=0)
    assert list(crf.state_dict()) == list(CRF(3).state_dict())


def test_a_retained_graph_can_be_used_twice_but_not_differentiated_twice():
    crf, (emissions, tags, _) = layer(3), batch(2, 4, 3)
    result = crf(emissions, tags)
    close(*(torch.autograd.grad(3 * result, crf.transitions, retain_graph=True) for _ in range(2)))
    with pytest.raises(InputError, match="no second derivatives"):
        torch.autograd.grad(result, crf.transitions, create_graph=True)


def test_an_empty_batch_has_empty_results():
    crf, emissions, tags = layer(3), torch.zeros(0, 4, 3), torch.zeros(0, 4, dtype=torch.long)
    assert crf(emissions, tags) == 0 and crf.decode(emissions) == crf.n_best(emissions, 2) == []


def diverged(crf):
    crf.transitions.data[0, 0] = torch.nan
    return crf


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda crf, x, y: crf(x / 0, y), "emissions hold NaN or .* position 0 of sequence 0"),
        (lambda crf, x, y: crf.decode(x + INF), "emissions hold NaN"),
        (lambda crf, x, y: diverged(crf).decode(x), "transition scores hold NaN"),
        (
            lambda crf, x, y: crf(x, y - 100),
            "tag -100 at position 0 of sequence 0 is not from 0 to 2",
        ),
        (lambda crf, x, y: crf(x, y + 3, unknown=-1), "tag 3 at position 0"),
        (lambda crf, x, y: structured_hinge_loss(crf, x, y + 3), "tag 3 at position 0"),
        (lambda crf, x, y: crf(x, y + 2), "tag 2 at position 0 may not come first"),
        (lambda crf, x, y: crf(x, torch.tensor([[0, 2]])), "position 1 may not follow tag 0"),
        (lambda crf, x, y: crf(x - INF, y), "has an emission of -inf"),
        (lambda crf, x, y: crf(x, torch.tensor([[2, 9]]), unknown=9), "through the given tags"),
        (lambda crf, x, y: crf(x, x > 0), "set of tags at position 0 of sequence 0 is empty"),
        (lambda crf, x, y: crf(x, y.float()), "whole numbers"),
        (lambda crf, x, y: crf(x, y, y + 2), "only 0 and 1"),
        (lambda crf, x, y: crf(x, y.tolist()), "tags must be a tensor"),
        (lambda crf, x, y: crf.decode(x[:, :0]), "sequence 0 has no step"),
        (lambda crf, x, y: torch.jit.trace(crf, (x, y)), "trace only the network"),
        (lambda crf, x, y: crf.n_best(x, 0), "n must be"),
        (lambda crf, x, y: structured_hinge_loss(crf, x, y, costs=x + INF), "not finite"),
        (lambda crf, x, y: CRF(4, forbidden=crf.forbidden), r"forbidden.start .* shape \(4,\)"),
        (lambda crf, x, y: forbidden_by_labels(["O", "I-PER"]), "no path could use 'I-PER'"),
        (lambda crf, x, y: forbidden_by_labels(["NOUN", "VERB"]), "no label has a prefix"),
    ],
)
def test_a_mistake_gets_one_clear_line(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(constrained_layer(), torch.zeros(1, 2, 3), torch.zeros(1, 2, dtype=torch.long))
