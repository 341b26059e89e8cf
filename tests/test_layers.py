"""Imports go downward only, so no folders form a cycle. docs/architecture.md has the map."""

import ast
from collections import Counter
from pathlib import Path

import pytest

import multitwin

PACKAGE = Path(multitwin.__file__).parent
PLUGIN_KINDS = {"strategies", "binary", "solvers", "kernels"}
# From the top. Names on one line may not import each other.
LAYERS = {
    (): [
        "cli",
        "experiments",
        "storage testing",
        "estimators files",
        "training",
        "model model_selection strategies binary solvers kernels",
        "algebra observers progress",
        "registry",
        "contracts",
        "runtime",
        "errors labels",
    ],
    ("training",): [
        "training_set",
        "multi_label",
        "trainer joint calibration",
        "batches assembly surfaces metric_learning",
        "iteration rewriting",
        "routes",
        "dual",
        "problem",
        "policy options",
    ],
}


def imported_by(path):
    """Each name that a file takes from the package, as a path such as ("training", "Start")."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        for package, *rest in (name.split(".") for name in names):
            if package == "multitwin":
                # The package's own names come from any layer below the studies.
                is_module = rest and rest[0] not in multitwin.__all__
                yield tuple(rest) if is_module else ("storage", "__init__")


FILES = [path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py"]
IMPORTS = [
    (path.relative_to(PACKAGE).with_suffix("").parts, name)
    for path in FILES
    for name in imported_by(path)
]


@pytest.mark.parametrize("folder", LAYERS)
def test_imports_go_downward(folder):
    depth = {name: at for at, layer in enumerate(LAYERS[folder]) for name in layer.split()}
    members = {path.stem for path in PACKAGE.joinpath(*folder).glob("[a-z]*")} - {"py"}
    assert members == set(depth)
    inside = [
        (user[len(folder)], used[len(folder)])
        for user, used in IMPORTS
        if user[: len(folder)] == used[: len(folder)] == folder and user[len(folder)] in depth
    ]
    assert len(inside) > 50
    assert {(a, b) for a, b in inside if a != b and depth[a] >= depth[b]} == set()


def test_training_is_used_only_by_the_estimators_and_only_through_its_front_door():
    uses = {(user[0], used[1]) for user, used in IMPORTS if user[0] != used[0] == "training"}
    assert uses == {("estimators", name) for name in ("FitOptions", "Start", "TrainingSet")}


def test_nothing_imports_a_built_in_plugin():
    assert [user for user, used in IMPORTS if user[0] != used[0] in PLUGIN_KINDS] == []


def test_built_in_plugins_import_only_what_the_manual_offers_to_others():
    manual = (Path(__file__).parents[1] / "docs/plugins.md").read_text(encoding="utf-8")
    taken = {used for user, used in IMPORTS if user[0] in PLUGIN_KINDS and user[0] != used[0]}
    assert ("runtime", "threads", "checkpoint") in taken
    for *module, name in taken:
        if module == ["contracts"]:
            assert name in multitwin.contracts.__all__
        else:
            assert f"`multitwin.{'.'.join(module)}.{name}`" in manual


def test_the_core_names_no_kernel():
    names = set(multitwin.available()["kernel"])
    for folder in "training", "model", "algebra", "storage", "estimators":
        for path in (PACKAGE / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Compare):
                    texts = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
                    assert not texts & names, path


def test_no_two_classes_have_one_name():
    classes = Counter(
        node.name
        for path in FILES
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in classes.items() if count > 1] == []
