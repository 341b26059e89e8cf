"""The papers that `multitwin reproduce` knows."""

from multitwin.estimators.tuning import TwinClassifierCV
from multitwin.experiments.baselines import TunedSVC
from multitwin.experiments.papers import du2021_tables
from multitwin.experiments.papers.protocol import Paper

PAPERS = {
    "du2021": Paper(
        title="Du et al. (2021)",
        models=du2021_tables.MODELS,
        note=(
            "The paper's figures are in brackets. Two columns are not in the paper: svc, a "
            "grid-searched SVC, and default, TwinClassifierCV with that kernel. Both use 5 folds."
        ),
        published={
            kernel: {
                dataset: dict(zip(du2021_tables.MODELS, cells, strict=True))
                for dataset, cells in table.items()
            }
            for kernel, table in du2021_tables.ACCURACY.items()
        },
        extras={"svc": TunedSVC, "default": TwinClassifierCV},
    ),
    "tomar2015": Paper(
        title="Tomar and Agarwal (2015)",
        models=(
            *("multi-svm", "mbsvm", "twin-ksvc"),
            *("ova-mlstsvm", "ovo-mlstsvm", "avo-mlstsvm", "dag-mlstsvm"),
        ),
        note=(
            "We lack this paper's numbers, its list of data sets and its protocol. Its seven "
            "models are compared on the data given, under the protocol of Du et al. (2021)."
        ),
    ),
}
