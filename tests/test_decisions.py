"""Every decision rule, on plane values that are given and answers that are worked on paper."""

from typing import ClassVar

import attrs
import numpy as np
import pytest
from builtin_parts import LEARNERS, PAIRS, blobs

import multitwin
from multitwin.model.planes import LinearPlanes
from multitwin.strategies.pairwise import DAG

PROXIMAL = ("twsvm", "ksvc", "lstsvm")


def given_planes(strategy, learner, classes="abc", norms=1.0, **parameters):
    """A model whose p-th plane has the value of the p-th feature."""
    count = len(classes) * (1 if strategy in ("ova", "avo") else len(classes) - 1)
    X = np.random.default_rng(0).normal(size=(2 * len(classes), count))
    model = multitwin.build(strategy, learner, kernel="linear", **parameters)
    model.fit(X, list(classes) * 2)
    planes = LinearPlanes(np.eye(count), np.zeros(count))
    model.fitted_ = attrs.evolve(model.fitted_, planes=planes, norms=np.ones(count) * norms)
    return model


def ranking(model, values):
    """The classes from best to worst."""
    order = model.classes_[np.argsort(-model.decision_function([values])[0])]
    assert model.predict([values])[0] == order[0]
    return "".join(order)


def pairs(classes="abc", others=0.0, **values):
    return [values.get(i + j, others) for i in classes for j in classes if i != j]


@pytest.mark.parametrize(
    ("learner", "rule", "affinities"),
    [
        *((learner, "margin", [-0.5, -1, -2]) for learner in PROXIMAL),
        *((learner, "published", [-2, -0.5, -0.25]) for learner in PROXIMAL),
        ("mnp", "margin", [-0.5, 1, 2]),
        ("mnp", "published", [-0.5, 1, 2]),
        ("tpmsvm", "margin", [-2, 0.5, 0.25]),
        ("tpmsvm", "published", [-2, 0.5, 0.25]),
    ],
)
@pytest.mark.parametrize(("strategy", "sign"), [("ova", 1), ("avo", -1)])
def test_ova_takes_the_largest_affinity_and_avo_the_smallest(
    strategy, sign, learner, rule, affinities
):
    model = given_planes(strategy, learner, norms=[0.25, 2, 8], rule=rule)
    assert model.decision_function([[-0.5, 1, 2]])[0] == pytest.approx(sign * np.array(affinities))


def test_in_ovo_two_narrow_wins_beat_one_huge_win():
    values = pairs(ba=0.01, bc=0.01, ac=1e6)
    assert ranking(given_planes("ovo", "mnp"), values) == "bac"


@pytest.mark.parametrize(
    ("margins", "order"), [((3, 1, 1), "acb"), ((1, 3, 1), "bac"), ((1, 1, 3), "cba")]
)
@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
def test_a_three_way_tie_in_ovo_goes_to_the_summed_margin(margins, order, size):
    ab, bc, ca = size * np.array(margins)
    assert ranking(given_planes("ovo", "mnp"), pairs(ab=ab, bc=bc, ca=ca)) == order


@pytest.mark.parametrize("strategy", ["ovo", "dag"])
@pytest.mark.parametrize(("rule", "winner"), [("margin", "a"), ("published", "b")])
def test_a_contest_goes_to_the_nearer_plane(strategy, rule, winner):
    model = given_planes(strategy, "twsvm", "ab", norms=[1, 4], rule=rule)
    assert model.predict([[-0.3, 0.6]]).tolist() == [winner]
    assert (model.decision_function([[-0.3, 0.6]]) > 0).tolist() == [winner == "b"]


@pytest.mark.parametrize(
    ("wins", "order"),
    [
        # a beats d, c beats a, c beats b. That b beats a and d beats c never comes up.
        ({"ad": 1, "ca": 9, "cb": 1, "ba": 5, "dc": 5}, "cbad"),
        # d beats a, d beats b, c beats d.
        ({"da": 1e6, "db": 1e-6, "cd": 1, "ac": 5, "ab": 5}, "cdba"),
        # a beats d, a beats c, a beats b.
        ({"ad": 1, "ac": 2, "ab": 3}, "abcd"),
    ],
)
def test_dag_orders_the_classes_by_when_they_left(wins, order):
    assert ranking(given_planes("dag", "mnp", "abcd"), pairs("abcd", **wins)) == order


class CountingEvaluation:
    def __init__(self, evaluate, asked):
        self.n_rows, self.n_classes = evaluate.n_rows, evaluate.n_classes
        self._evaluate, self._asked = evaluate, asked

    def affinities_at(self, planes, rows):
        self._asked.extend(rows.tolist())
        return self._evaluate.affinities_at(planes, rows)


@attrs.frozen
class CountingDAG(DAG):
    asked: ClassVar[list[int]] = []

    def decide(self, state, evaluate):
        return super().decide(state, CountingEvaluation(evaluate, self.asked))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_dag_holds_one_contest_fewer_than_there_are_classes(kernel):
    X, y, query = blobs((5,) * 7)
    CountingDAG.asked.clear()
    counted = multitwin.build(CountingDAG(), kernel=kernel).fit(X, y).predict(query)
    assert np.bincount(CountingDAG.asked).tolist() == [2 * 6] * len(query)
    assert (counted == multitwin.build("dag", kernel=kernel).fit(X, y).predict(query)).all()


@pytest.mark.parametrize(
    ("learner", "scores"),
    [("mnp", [-1, 0.4, -0.2]), ("twsvm", [-5, -0.6, -0.3]), ("tpmsvm", [-0.5, 0.2, -0.1])],
)
def test_ovovr_margin_is_the_worst_affinity(learner, scores):
    model = given_planes("ovovr", learner, norms=2)
    values = pairs(ab=5, ac=-1, ba=0.4, bc=0.6, ca=-0.2, cb=0.3)
    assert model.decision_function([values])[0] == pytest.approx(scores)


@pytest.mark.parametrize(
    ("learner", "parameters", "level"),
    [
        *((learner, {}, -0.8) for learner in PROXIMAL),
        ("twsvm", {"epsilon": 0.75}, -0.25),
        ("mnp", {}, 0.5),
        ("mnp", {"epsilon": 0.25}, 0.75),
        ("tpmsvm", {}, 0.0),
    ],
)
def test_claims_become_pair_outputs(learner, parameters, level):
    model = given_planes("ovovr", learner, **parameters)
    above_level = [
        pairs(others=-1, ab=0.01, ca=0.01),  # Lone claims, and none between b and c.
        pairs(ab=0.1, ba=2, ac=2, ca=0.1, bc=-0.01, cb=0),  # Double claims; the level is no claim.
    ]
    assert model.pair_outputs(level + np.array(above_level)).tolist() == [[1, -1, 0], [-1, 1, 0]]


def test_published_votes_outrank_the_margin():
    values = pairs(ab=0.6, ac=-9, ba=0.4, bc=0.4, ca=0.3, cb=0.3)
    assert ranking(given_planes("ovovr", "mnp", rule="published"), values) == "abc"
    assert ranking(given_planes("ovovr", "mnp"), values) == "bca"


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_unclaimed_pair_costs_a_vote_only_with_the_proximal_learners(learner):
    # a wins against b and d, b against c, c against d and d against b. Nobody claims a-c.
    values = pairs("abcd", others=-3, ab=1, ad=1, bc=1, cd=1, db=1)
    scores = given_planes("ovovr", learner, "abcd", rule="published").decision_function([values])
    assert scores[0].round().tolist() == ([1, 1, 0, 1] if learner in PROXIMAL else [2, 1, 1, 1])


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("order", ["abc", "bca", "cab", "cba"])
def test_the_margin_decides_a_point_that_no_plane_claims(learner, order):
    values = {i + j: -2.0 - order.index(i) for i in order for j in order}
    # The norms would reverse the order, if the tie-break of a proximal learner divided by them.
    norms = pairs(**{pair: f**2 for pair, f in values.items()}) if learner in PROXIMAL else 1.0
    model = given_planes("ovovr", learner, norms=norms, rule="published")
    assert ranking(model, pairs(**values)) == order


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_margin_decides_a_three_way_tie_of_published_votes(learner):
    model = given_planes("ovovr", learner, rule="published")
    assert ranking(model, pairs(ab=1, bc=1, ca=1, ac=-4, ba=-3, cb=-2)) == "cba"


@pytest.mark.parametrize("rule", ["margin", "published"])
@pytest.mark.parametrize("sizes", [(9, 8), (9, 8, 7, 6)], ids=len)
@pytest.mark.parametrize(("strategy", "learner"), PAIRS)
def test_predict_is_the_largest_score(strategy, learner, sizes, rule):
    X, y, query = blobs(sizes)
    model = multitwin.build(strategy, learner, rule=rule).fit(X, y)
    scores = model.decision_function(query)
    assert scores.shape == ((20,) if len(sizes) == 2 else (20, 4))
    assert (model.predict(query) == (scores > 0 if len(sizes) == 2 else scores.argmax(1))).all()


@pytest.mark.parametrize(
    ("strategy", "planes"),
    [
        ("ova", "a/bc b/ac c/ab"),
        ("avo", "bc/a ac/b ab/c"),
        *((strategy, "a/b a/c b/a b/c c/a c/b") for strategy in ("ovo", "dag", "ovovr")),
    ],
)
def test_planes_are_listed_in_order(strategy, planes):
    listed = given_planes(strategy, "mnp").planes_
    assert [f"{''.join(p.own)}/{''.join(p.other)}" for p in listed] == planes.split()


@pytest.mark.parametrize("strategy", ["ova", "avo", "ovo", "dag"])
def test_only_ovovr_has_pair_outputs(strategy):
    model = given_planes(strategy, "mnp")
    with pytest.raises(ValueError, match="ternary"):
        model.pair_outputs(np.zeros((1, model.n_features_in_)))
