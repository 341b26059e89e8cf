import numpy as np
import pytest
from sklearn.datasets import make_blobs

import multitwin
from multitwin.testing import check_strategy


def groups_of(model):
    return {(plane.own, plane.other) for plane in model.planes_}


def test_conforms():
    check_strategy("tree")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_near_classes_are_parted_last(kernel):
    centres = [[0, 0], [10, 0], [0, 2], [10, 3], [1, 2]]
    X, y = make_blobs(100, centers=centres, cluster_std=0.1, random_state=0)
    model = multitwin.build("tree", "twsvm", kernel=kernel).fit(X, y)
    nodes = {((0, 2, 4), (1, 3)), ((1,), (3,)), ((0,), (2, 4)), ((2,), (4,))}
    assert groups_of(model) == nodes | {(right, left) for left, right in nodes}


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_each_row_follows_the_nearer_plane_down_to_a_leaf(kernel):
    X, y = make_blobs(280, centers=7, cluster_std=3, random_state=1)
    model = multitwin.build("tree", "twsvm", kernel=kernel).fit(X, y)

    def descend(f, group):
        if len(group) == 1:
            return group[0]
        rivals = [
            (abs(value), plane.own)
            for value, plane in zip(f, model.planes_, strict=True)
            if {*plane.own, *plane.other} == set(group)
        ]
        return descend(f, min(rivals)[1])

    expected = [descend(f, range(7)) for f in model.plane_values(X)]
    assert model.predict(X).tolist() == expected
    assert model.decision_function(X).argmax(axis=1).tolist() == expected


def test_classes_with_one_centre_are_still_parted():
    square = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])
    X, y = np.vstack([square, 2 * square, 4 * square]), np.repeat([0, 1, 2], 4)
    model = multitwin.build("tree", "twsvm", kernel="linear").fit(X, y)
    assert {own for own, _ in groups_of(model)} >= {(0,), (1,), (2,)}


def test_two_classes_give_the_pairwise_planes_even_with_a_pair_of_penalties():
    X, y = make_blobs(60, centers=2, cluster_std=3, random_state=0)
    tree, ovo = (multitwin.build(name, "twsvm", c=(0.1, 4)).fit(X, y) for name in ("tree", "ovo"))
    np.testing.assert_allclose(tree.plane_values(X), ovo.plane_values(X))


def test_survives_saving(tmp_path):
    X, y = make_blobs(100, centers=5, random_state=0)
    model = multitwin.build("tree", "lstsvm").fit(X, y)
    multitwin.save(model, tmp_path / "model")
    loaded = multitwin.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
