"""Whatever changes the registry does so in a fresh interpreter."""

import json
import re
from textwrap import dedent

import attrs
import pytest
from distributions import install, run

import multitwin
from multitwin import PluginError, registry
from multitwin.binary.proximal import KSVC, TWSVM
from multitwin.contracts import Learner

LEARNER = """
    import attrs
    from multitwin.contracts import Learner, hinge, penalty, squared

    @attrs.frozen
    class Mine(Learner):
        c: float = penalty(1.0)

        def terms(self, roles):
            return [squared(roles.own), hinge(roles.other, self.c, at_most=-1)]
"""
PRELUDE = """
    import json, sys
    import multitwin
    from sklearn.datasets import load_iris

    X, y = load_iris(return_X_y=True)
    seen = {}

    def outcome(*names):
        try:
            return multitwin.build(*names).fit(X, y).score(X, y)
        except multitwin.PluginError as error:
            return str(error)
"""


def observe(folder, *code):
    """Run some code, and return what it put in `seen`."""
    return json.loads(
        run(folder, "".join(map(dedent, (PRELUDE, *code, "print(json.dumps(seen))"))))
    )


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    good = {
        "multitwin.learners": {"Mine": "good:Mine", "twice": "good:Mine"},
        "multitwin.presets": {"my-preset": "good:PRESET"},
    }
    preset = "\nfrom multitwin.contracts import Preset\nPRESET = Preset('dag', 'mine', {'c': 3})"
    install(folder, "good-one", good, good=dedent(LEARNER) + preset)
    bad = {
        "raises": "raises:Part",
        "exits": "exits:Part",
        "function": "os:getcwd",
        "misfiled": "multitwin.solvers.direct:Direct",
        "needy": "needy:Mine",
        "twice": "raises:Part",
    }
    install(
        folder,
        "bad-one",
        {"multitwin.learners": bad, "multitwin.auto": {"raises": "raises:Part"}},
        raises="raise OSError('no licence file')",
        exits="raise SystemExit('goodbye')",
        needy=LEARNER.replace(" = penalty(1.0)", ""),
    )
    return observe(
        folder,
        """
        seen["names"] = multitwin.available()["learner"]
        seen["built-in"] = outcome("ovo", "twsvm")
        seen["imported"] = sorted({"good", "needy", "cvxopt"} & set(sys.modules))
        for name in "raises", "exits", "function", "misfiled", "needy", "twice", "MINE":
            seen[name] = outcome("ovo", name)
        seen["ternary"] = outcome("ovovr", "mine")
        model = multitwin.build("my-preset")
        seen["preset"] = model.strategy, model.get_params()["learner__c"]
        """,
    )


def test_plugins_are_named_without_being_imported(installed):
    assert {"mine", "raises", "twsvm"} <= set(installed["names"])
    assert installed["imported"] == []


def test_broken_plugins_harm_nothing_else(installed):
    assert installed["built-in"] > 0.9
    assert installed["MINE"] > 0.9


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", "OSError: no licence file"),
        ("exits", "SystemExit: goodbye"),
        ("function", "nor a subclass of"),
        ("misfiled", "is not a learner"),
        ("needy", "required positional argument: 'c'"),
    ],
)
def test_a_broken_plugin_shows_its_error_and_distribution(installed, name, cause):
    assert f"{name!r} from bad-one failed to load" in installed[name]
    assert cause in installed[name]


def test_a_contested_name_gives_both_distributions(installed):
    assert "claimed by both bad-one and good-one" in installed["twice"]


def test_a_plugin_can_add_a_preset(installed):
    assert installed["preset"] == ["dag", 3]


def test_a_learner_with_no_rest_term_is_refused_with_what_works(installed):
    assert "'mine' has no rest term" in installed["ternary"]
    offered = set(re.findall(r"[\w-]+", installed["ternary"].partition("work with it")[2]))
    assert {"ovo", "dag", "mnp", "twsvm"} <= offered
    assert not {"ovovr", "mine", "raises", "twice"} & offered


@pytest.mark.parametrize(
    ("learner", "solver", "kernel", "reason"),
    [
        ("tpmsvm", "newton", "linear", "no support for the equality"),
        ("twsvm", "direct", "linear", "only least-squares"),
        ("twsvm", "newton", "rbf", "needs explicit features"),
    ],
)
def test_an_unfit_solver_is_refused_with_those_that_work(learner, solver, kernel, reason):
    with pytest.raises(PluginError, match=f"{solver!r} cannot serve.*{reason}") as refusal:
        multitwin.build("ovo", learner, solver, kernel=kernel)
    offered = str(refusal.value).partition("Solvers that can: ")[2].rstrip(".").split(", ")
    assert "scipy" in offered
    for name in offered:
        model = multitwin.build("ovo", learner, name, kernel=kernel)
        assert model.fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[0], [5]]).tolist() == [0, 1]


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(PluginError, match="Did you mean 'lstsvm'"):
        multitwin.build("ovo", "lstsvn")


def test_a_part_is_named_by_its_exact_class():
    @attrs.frozen
    class Nameless(TWSVM):
        pass

    parts = TWSVM(c=2), KSVC(), Nameless()
    assert [registry.name_of(part) for part in parts] == ["twsvm", "ksvc", "Nameless"]


@pytest.mark.parametrize("name", ["", "a+b", "a b", "a,b", "TWSVM"])
def test_register_refuses_a_bad_or_installed_name(name):
    before = multitwin.available()
    with pytest.raises(PluginError, match=r"cannot be a name|already comes from multitwin"):
        multitwin.register(name, Learner)
    assert multitwin.available() == before


def test_register_refuses_an_instance():
    with pytest.raises(TypeError, match="subclass of"):
        multitwin.register("mine", TWSVM())


def test_registering_again_replaces_the_part(tmp_path):
    code = """
        from multitwin import registry

        seen["names"] = [registry.name_of(Mine())]
        multitwin.register("mine", Mine)
        seen["names"].append(registry.name_of(Mine()))
        seen["c"] = []
        for default in range(1, 20):
            @attrs.frozen
            class New(Mine):
                c: float = penalty(default)

            multitwin.register("mine", New)
            seen["c"].append(multitwin.build("ovo", "mine").get_params()["learner__c"])
        seen["names"].append(registry.name_of(Mine()))
    """
    seen = observe(tmp_path, LEARNER, code)
    assert seen == {"names": ["Mine", "mine", "Mine"], "c": list(range(1, 20))}


def test_registered_parts_reach_worker_processes(tmp_path):
    code = """
        import os, threading
        from joblib import Parallel, delayed
        from sklearn.model_selection import GridSearchCV

        def search(n_jobs):
            # Only the grid names the part, so the estimator cannot know that it will need it.
            grid = {"learner": ["mine", "twsvm"], "learner__c": [0.01, 1]}
            model = GridSearchCV(multitwin.build("ovo"), grid, n_jobs=n_jobs, error_score="raise")
            return model.fit(X, y).cv_results_["mean_test_score"].tolist()

        class Stuck(Mine):
            lock = threading.Lock()  # Cannot be pickled.

        multitwin.register("stuck", Stuck)
        multitwin.register("mine", Mine)
        seen["first"] = search(2), search(1)

        fit = delayed(lambda model: (os.getpid(), model.fit(X, y)))
        (pid, fitted), = Parallel(2)([fit(multitwin.build("ovo", "mine"))])
        seen["elsewhere"] = pid != os.getpid()
        seen["returned"] = type(fitted.fitted_.learner) is Mine, fitted.score(X, y) > 0.9

        class Contrary(Mine):
            def affinity(self, f, norm, rule):
                return abs(f)

        multitwin.register("mine", Contrary)
        seen["second"] = search(2), search(1)
    """
    seen = observe(tmp_path, LEARNER, code)
    for in_workers, here in seen["first"], seen["second"]:
        assert in_workers == here
    assert seen["first"][0][1] > 0.9 > 0.1 > seen["second"][0][1]
    assert seen["elsewhere"]
    assert seen["returned"] == [True, True]


def test_malformed_metadata_of_other_packages_affects_no_fit_or_report(tmp_path):
    malformed_files = {
        "reference": b"[console_scripts]\ntool = not-a-module:main()",
        "syntax": b"[console_scripts]\nno equals sign",
        "encoding": b"[console_scripts]\ncaf\xe9 = tool:main",
    }
    for name, content in malformed_files.items():
        install(tmp_path, name, {})
        (tmp_path / f"{name}-1.2.dist-info/entry_points.txt").write_bytes(content)
    seen = observe(
        tmp_path,
        """
        from multitwin.experiments import write_report

        seen["accuracy"] = outcome("ovo", "twsvm")
        results = multitwin.ablate("wine", strategies="ovo", learners="mnp", repeats=1, n_jobs=1)
        seen["errors"] = results["error"].dropna().tolist()
        seen["report"] = write_report(results, "study").is_file()
        """,
    )
    assert seen == {"accuracy": pytest.approx(0.98, abs=0.02), "errors": [], "report": True}
    (tmp_path / "data.csv").write_text(
        "x,label\n" + "".join(f"{i / 7},{i // 9}\n" for i in range(18))
    )
    for arguments in "fit data.csv -o model.npz --folds 0", "predict model.npz data.csv":
        code = (
            f"import sys, multitwin.cli; sys.argv[1:] = {arguments.split()}; multitwin.cli.main()"
        )
        output = run(tmp_path, code)
    assert output.split() == ["label", *"0" * 9, *"1" * 9]


def test_malformed_entry_point_of_a_plugin_fails_alone(tmp_path):
    entry_points = {
        "console_scripts": {"tool": "not-a-module"},
        "multitwin.learners": {"mine": "good:Mine", "typo": "good-module:Mine"},
    }
    install(tmp_path, "partly-good", entry_points, good=LEARNER)
    seen = observe(
        tmp_path, 'seen["mine"], seen["typo"] = outcome("ovo", "mine"), outcome("ovo", "typo")\n'
    )
    assert seen["mine"] > 0.9
    assert re.search("'typo' from partly-good failed to load.*'good-module:Mine'", seen["typo"])
