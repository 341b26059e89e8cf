import math
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from multitwin.experiments import compare
from multitwin.experiments.papers import du2021_tables


def published(kernel):
    means = {name: [m for m, _ in row] for name, row in du2021_tables.ACCURACY[kernel].items()}
    return pd.DataFrame(means, index=du2021_tables.MODELS).T


@pytest.mark.parametrize(
    ("kernel", "chi_square", "f_statistic", "p_value"),
    [("linear", 17.44, 6.9574, 2.9503e-4), ("rbf", 21.28, 10.2308, 1.2267e-5)],
)
def test_gives_the_p_values_that_du_et_al_print(kernel, chi_square, f_statistic, p_value):
    result = compare(published(kernel))
    assert result.chi_square == pytest.approx(chi_square)
    assert result.f_statistic == pytest.approx(f_statistic, abs=5e-5)
    assert result.p_value == pytest.approx(p_value, rel=3e-5)
    assert result.critical_difference == pytest.approx(1.929, abs=5e-4)


def test_gives_the_ranks_and_wins_of_their_linear_table():
    result = compare(published("linear"))
    assert list(result.average_ranks) == pytest.approx([4.6, 2.9, 3.1, 2.7, 1.7])
    assert list(result.wins.loc["mnp-ksvc"]) == [10, 8, 8, 7, 0]
    assert list(result.losses.loc["mnp-ksvc"]) == [0, 2, 2, 3, 0]
    assert result.groups() == [
        ["mnp-ksvc", "twin-ksvc", "mbsvm", "mtpmsvm"],
        ["twin-ksvc", "mbsvm", "mtpmsvm", "multi-svm"],
    ]


@pytest.mark.parametrize("n_datasets", [4, 9])
def test_agrees_with_scipy_on_tables_full_of_ties(n_datasets):
    scores = np.random.default_rng(1).integers(0, 4, (n_datasets, 4)) + np.arange(4)
    result = compare(scores)
    assert result.chi_square == pytest.approx(stats.friedmanchisquare(*scores.T).statistic)
    every_pattern = stats.PermutationMethod(np.inf)
    raw = {
        (a, b): stats.wilcoxon(scores[:, a], scores[:, b], "zsplit", method=every_pattern).pvalue
        for a, b in combinations(range(4), 2)
    }
    for (a, b), p in raw.items():
        steps = [q * sum(r >= q for r in raw.values()) for q in raw.values() if q <= p]
        assert result.wilcoxon_holm.loc[b, a] == pytest.approx(min(1, max(steps)))


@pytest.mark.parametrize(("wins", "losses"), [(11, 3), (3, 11), (38, 22), (7, 7), (115, 85)])
def test_differences_of_one_size_give_the_exact_sign_test(wins, losses):
    result = compare({"a": [0.9] * wins + [0.7] * losses, "b": [0.8] * (wins + losses)})
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    assert result.wilcoxon_holm.loc["a", "b"] == pytest.approx(
        min(1, 2 * tail / 2 ** (wins + losses))
    )


def test_sixteen_sets_with_ties_and_zeros_against_every_pattern_of_signs():
    differences = np.array([0, 0, 1, 1, -1, 2, 2, 2, -3, 3, 4, 4, 5, -5, 6, 7])
    ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    sums = np.array(list(product((-1, 1), repeat=16))) @ ranks
    result = compare({"a": differences, "b": 0 * differences})
    assert result.wilcoxon_holm.loc["a", "b"] == pytest.approx(np.mean(abs(sums) >= ranks.sum()))


@pytest.mark.parametrize(("size", "error"), [(40, 1e-9), (201, 1e-3)])
def test_untied_differences_against_scipys_exact_distribution(size, error):
    differences = np.random.default_rng(0).normal(0.1, 1, size)
    exact = stats.wilcoxon(differences, method="exact").pvalue
    result = compare({"a": differences, "b": 0 * differences})
    assert result.wilcoxon_holm.loc["a", "b"] == pytest.approx(exact, abs=error)


def test_rounding_error_does_not_break_a_tie():
    result = compare({"a": [0.1 + 0.2, 0.9], "b": [0.3, 0.8]})
    assert list(result.average_ranks) == [1.25, 1.75]
    assert result.ties.loc["a", "b"] == 1


def test_tiny_scores_are_not_ties_and_lower_can_be_better():
    result = compare({"a": [1e-15, 2e-15], "b": [3e-15, 4e-15]}, higher_is_better=False)
    assert list(result.average_ranks) == [1, 2]


def test_two_data_sets_that_agree_are_a_coin_toss():
    result = compare({"a": [2, 2], "b": [1, 1]})
    assert (result.f_statistic, result.p_value) == (math.inf, 0.5)


def test_equal_models_do_not_differ():
    result = compare(np.ones((15, 3)))
    assert result.p_value == 1
    assert (result.wilcoxon_holm == 1).all(axis=None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1], "b": [2]}, "two data sets"),
        ({"a": [1, 2], "b": [2, np.nan]}, "'b' has no finite score"),
        ({"name": ["iris", "wine"], "b": [2, 3]}, "'name' has no finite score"),
        (pd.DataFrame(np.eye(2), columns=["a", "a"]), "repeat"),
    ],
)
def test_refuses_a_table_that_cannot_be_ranked(table, message):
    with pytest.raises(ValueError, match=message):
        compare(table)


def test_a_control_is_tested_against_each_other_model_alone():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(14, 4)) + np.array([1.5, 0, 1, 3]), columns=[*"abcd"])
    against = compare(table).against("a")
    raw = np.array([stats.wilcoxon(table["a"], table[other]).pvalue for other in "bcd"])
    np.testing.assert_allclose(against["wilcoxon"], raw)
    holm = np.maximum.accumulate(np.sort(raw) * [3, 2, 1])
    np.testing.assert_allclose(np.sort(against["wilcoxon_holm"]), holm)
    wins = [(table["a"] > table[other]).sum() for other in "bcd"]
    assert list(against["wins"]) == wins
    np.testing.assert_allclose(against["sign"], [stats.binomtest(n, 14).pvalue for n in wins])
    assert against.loc["b", "lead"] > 0 > against.loc["d", "lead"]


@pytest.mark.parametrize(
    ("wins", "ties", "losses", "p_value"), [(5, 0, 0, 2 / 32), (5, 3, 0, 16 / 128), (0, 4, 0, 1)]
)
def test_the_sign_test_splits_ties_and_drops_an_odd_one(wins, ties, losses, p_value):
    table = pd.DataFrame({"a": [1] * wins + [0] * ties + [-1] * losses, "b": 0})
    assert compare(table).against("a").loc["b", "sign"] == pytest.approx(p_value)
