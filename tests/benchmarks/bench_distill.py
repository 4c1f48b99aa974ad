"""`distill` of a forest of 25 trees, on the training balls and on held-out ones."""

from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier

import qcformal as qc
from tests.benchmarks.harness import duration, print_table

BALL = qc.Linf("0.1")
DATA = {"Breast cancer": load_breast_cancer, "Wine": load_wine, "Iris": load_iris}
STUDENTS = {"Plain": (None, 1), "16 leaves, refitted": (16, 10), "No limit, repaired": (None, 10)}


def rows():
    for name, load in DATA.items():
        points, labels = load(return_X_y=True)
        train, held, labels, _ = train_test_split(
            scale(points), labels, test_size=0.3, random_state=0
        )
        teacher = RandomForestClassifier(25, random_state=0).fit(train, labels)
        for kind, (leaves, rounds) in STUDENTS.items():
            student = DecisionTreeClassifier(max_leaf_nodes=leaves)
            run = qc.distill(teacher, student, train, BALL, rounds=rounds)
            found = run.comparison, qc.compare(run.student, teacher, held, BALL, radii=())
            failing = (f"{each.total - each.counts['agree']} of {each.total}" for each in found)
            size, seconds = run.student.get_n_leaves(), run.history[-1].seconds
            yield name, kind, f"{size:,}", *failing, duration(seconds)


def main():
    header = [
        "Data",
        "Student",
        "Leaves",
        "Failing training balls",
        "Failing held-out balls",
        "Time",
    ]
    print_table("A tree distilled from a forest, at ℓ∞ 0.1 in standard deviations", header, rows())
