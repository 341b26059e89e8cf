"""What every model faces alike: a split of a data set, its preparation and its noise."""

from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from multitwin.experiments.ablation.data import StudySet
from multitwin.experiments.ablation.noise import Noise
from multitwin.files import preprocessor
from multitwin.files.preprocessing import Preprocessor
from multitwin.model_selection.splits import TrainTest


class Prepared(NamedTuple):
    X_train: Any
    y_train: NDArray[Any]
    X_test: Any
    y_test: NDArray[Any]


@attrs.frozen(eq=False)
class Trial:
    data: StudySet
    split: TrainTest
    number: int
    noise: Noise
    preprocess: Any
    seed: int

    def prepare(self) -> Prepared:
        """No test row affects the training rows or their labels."""
        train, test = self.split
        label_rng, feature_rng = np.random.default_rng([self.seed, self.number]).spawn(2)
        y_train = self.noise.for_classes_of(self.data).on_labels(self.data.y[train], label_rng)
        X_train, X_test = self.data.take(train), self.data.take(test)
        if self.preprocess is not None:
            transformer = seeded_copy(self.preprocess, self.seed)
            X_train = transformer.fit_transform(X_train, y_train)
            X_test = transformer.transform(X_test)
        X_train, X_test = self.noise.on_features(X_train, X_test, feature_rng)
        return Prepared(X_train, y_train, X_test, self.data.y[test])

    @property
    def preprocessing(self) -> str:
        """For a caption."""
        if self.preprocess is None:
            return "features are used as given"
        if isinstance(self.preprocess, Preprocessor):
            return (
                "missing values are imputed, categories one-hot encoded, outliers clipped and "
                "numbers scaled to [−1, 1], from the training rows alone"
            )
        steps = getattr(self.preprocess, "steps", [("", self.preprocess)])
        names = ", ".join(type(step).__name__ for _, step in steps)
        return f"features are prepared by {names}, fitted on the training rows alone"


def automatic_preprocessing() -> Any:
    """Tables have been read already, so it keeps every column."""
    return preprocessor(keep="all")


def seeded_copy(estimator: Any, seed: int) -> Any:
    """A clone in which every `random_state` left at None, however deep, is `seed`."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))
