"""The verified error of treeVerification's breast-cancer model, from a folder of its files."""

import sys
import time
from pathlib import Path

from sklearn.datasets import load_svmlight_file

import qcformal as qc

FEATURES, RADIUS = 11, "0.3"


def main(folder):
    model = qc.from_model(folder / "breast_cancer_robust.0008.json", n=FEATURES, base_margin=0)
    path = str(folder / "example_breast_cancer0.libsvm")
    rows, labels = load_svmlight_file(path, n_features=FEATURES, zero_based=True)
    oracle, start = qc.LEQ(model, qc.Linf(RADIUS)), time.perf_counter()
    answers = [oracle.batch(qc.Constant(k, FEATURES), rows[labels == k].toarray()) for k in (0, 1)]
    wrong, right = (sum(getattr(a, name).sum() for a in answers) for name in ("disagree", "agree"))
    print(
        f"Of {len(labels)} rows, {wrong} are misclassified somewhere within ℓ∞ {RADIUS}, and "
        f"{right} nowhere ({time.perf_counter() - start:.2f} s)."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
