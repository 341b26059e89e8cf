"""Every strategy with every learner, beside SVC, on data that scikit-learn ships."""

from sklearn.svm import SVC

import multitwin
from multitwin.experiments import write_report

results = multitwin.ablate(
    ["iris", "wine", "digits"],
    strategies=["ova", "avo", "ovo", "dag", "ovovr"],
    learners=["twsvm", "ksvc", "lstsvm", "mnp", "tpmsvm"],
    baselines={"SVC": SVC()},
    repeats=3,
    scoring="accuracy",
)

cells = results.groupby(["model", "dataset"], sort=False)
table = 100 * cells["accuracy"].mean().unstack(sort=False)
table["mean"] = table.mean(axis=1, skipna=False)
table["fit (ms)"] = 1000 * cells["fit_time"].median().groupby("model").mean()

print("Test accuracy (%) over three 70/30 splits; RBF kernel, no tuning\n")
print(table.rename_axis(index=None, columns=None).to_string(float_format="{:.1f}".format))
print(f"\nThe report is {write_report(results, 'demo-report', title='multitwin demo')}")
