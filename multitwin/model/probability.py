"""From a strategy's evidence to class probabilities.

With d_ij the lead of class i over class j, a temperature T, a slope a and an offset b_i for each
class, `p_i ∝ exp(b_i) (Σ_j exp(−d_ij / T))^−a`. Where the evidence is a score for each class, and
so `d_ij = s_i − s_j`, that is the softmax of `a s / T + b`. With two classes it is Platt's sigmoid.

Evidence is (classes, rows) or (classes, classes, rows): sums over a few classes are then quick.
"""

import attrs
import numpy as np
from scipy.special import softmax

from multitwin.model.planes import require
from multitwin.runtime.arrays import Flags, Floats, Ints

MAX_EXPONENT = 40
"""Keeps every probability above zero, also in float32."""
MAX_EVIDENCE = 1e18
"""Its square is finite in float32."""


@attrs.frozen
class Calibrator:
    """Each tuple has a value for each class that had any weight, or one for all."""

    temperature: float = 1.0
    slope: float = 1.0
    offsets: tuple[float, ...] = (0.0,)
    log_priors: tuple[float, ...] = (0.0,)
    """What the probabilities tend to far from the training rows."""
    density_gamma: float | None = None
    density_threshold: float | None = None
    """Both are those of `multitwin.model.density`. A threshold of None turns it off."""

    def check_arrays(self, n_classes: int) -> None:
        """Raise `ValueError` for values that no fit gives, as those from a file might be."""
        for scale in self.temperature, self.slope, self.density_gamma, self.density_threshold:
            require(scale is None or 0 < scale < np.inf, "calibrator")
        for values in self.offsets, self.log_priors:
            require(len(values) in (1, n_classes) and np.isfinite(values).all(), "calibrator")

    def predict_proba(
        self, evidence: Floats, winners: Ints, present: Flags, proximity: Floats
    ) -> Floats:
        """(rows, classes), with each row's largest at its winner, and zero where not `present`.

        As a row's `proximity` falls from 1 to 0, its probabilities move to the priors.
        """
        logits = self.slope * np.log(compute_odds(clip_evidence(evidence), self.temperature))
        logits += np.reshape(self.offsets, (-1, 1))
        logits = proximity * logits + (1 - proximity) * np.reshape(self.log_priors, (-1, 1))
        logits = np.maximum(logits, logits.max(axis=0) - 2 * MAX_EXPONENT)
        probabilities = np.zeros((len(winners), len(present)))
        probabilities[:, present] = project_onto_winners(softmax(logits, axis=0).T, winners)
        return probabilities


def compute_odds(evidence: Floats, temperature: float) -> Floats:
    """Unnormalized probabilities with no offsets: (classes, rows), in the evidence's precision."""
    differences = evidence - evidence.max(axis=0) if evidence.ndim == 2 else -evidence
    terms = np.exp((differences / temperature).clip(-MAX_EXPONENT, MAX_EXPONENT))
    odds: Floats = terms if evidence.ndim == 2 else 1 / terms.sum(axis=1)
    return odds


def project_onto_winners(probabilities: Floats, winners: Ints) -> Floats:
    """The nearest probabilities, (rows, classes), whose largest in each row is at its winner.

    The winner and the classes above it take their mean, which is the largest running mean.
    """
    rows = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    others, winner_index = probabilities[rows], (np.arange(len(rows)), winners[rows])
    winner_probability = others[winner_index][:, None]
    others[winner_index] = 0
    sums = winner_probability + np.sort(others, axis=1)[:, ::-1].cumsum(axis=1)
    levels = (sums / np.arange(2, sums.shape[1] + 2)).max(axis=1, initial=0)
    projected = probabilities.copy()
    projected[rows] = np.minimum(others, levels[:, None])
    # The excess breaks the tie, and survives a logarithm.
    projected[rows, winners[rows]] = levels * (1 + 1e-14)
    return projected


def compute_log(probabilities: Floats) -> Floats:
    """A class that had no weight gets −∞."""
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def clip_evidence(evidence: Floats) -> Floats:
    return evidence.clip(-MAX_EVIDENCE, MAX_EVIDENCE)
