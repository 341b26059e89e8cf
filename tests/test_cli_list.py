import re

from distributions import install, run

ODD = '''
    import attrs
    from multitwin.contracts import Learner, penalty

    @attrs.frozen
    class Odd(Learner):
        """Keeps [bold]brackets[/bold]
        and \\x1b codes as text.

        Not part of the summary.
        """

        c: float = penalty(2.5)
'''


def test_lists_every_part_and_says_which_are_broken(tmp_path):
    learners = {"odd": "odd:Odd", "lost": "no_such_module:Lost", "twice": "odd:Odd"}
    install(tmp_path, "first", {"multitwin.learners": learners}, odd=ODD)
    install(tmp_path, "second", {"multitwin.learners": {"twice": "odd:Odd"}})
    shown = run(tmp_path, "import sys, multitwin.cli as c; sys.argv[1:] = ['list']; c.main()")
    text = " ".join(shown.split())
    _, strategies, learners, solvers, kernels, presets = re.split(r"\w+ distribution summary", text)
    assert re.search(r"ovovr multitwin [\d.]+ Plane \(i, j\)", strategies)
    assert r"odd first 1.2 Keeps [bold]brackets[/bold] and \x1b codes as text. c=2.5" in learners
    assert re.search(r"lost first 1\.2 Broken\.[^.]+No module named 'no_such_module'", learners)
    assert learners.count("is claimed by both first and second") == 2
    assert re.search(r"poly multitwin .* gamma='scale', degree=3, coef0=0.0", kernels)
    assert "cvxopt multitwin" in solvers
    assert "ovovr + mnp rule='published', reduction='sum'" in presets
