"""Distillation, judged by the estimators' own `predict` on a fine grid."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, export_text

import qcformal as qc
from tests.pipelines.census import census, in_box, one_hot, ordinal

GRID = np.array(list(itertools.product(np.arange(-1, 10.5, 0.5), repeat=3)))
TEACHERS = [
    RandomForestClassifier(6, max_depth=4, random_state=0),
    GradientBoostingClassifier(n_estimators=8, max_depth=2, learning_rate=0.5, random_state=0),
]


def fitted(teacher):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 10, (150, 3)).astype(float)
    score = rows @ [1, -1, 0.5] + rng.normal(size=150)
    return teacher.fit(rows, np.array(["a", "bb", "c"])[np.digitize(score, [0, 4])]), rows[:20]


def failing(student, teacher, rows):
    differ = student.predict(GRID) != teacher.predict(GRID)
    return sum((differ & (np.abs(GRID - x).max(axis=1) <= 1)).any() for x in rows)


@pytest.mark.parametrize("teacher", TEACHERS, ids=lambda t: type(t).__name__)
def test_a_tree_without_limits_matches_every_ball_and_gets_worse_nowhere(teacher):
    (teacher, rows), blank = fitted(teacher), DecisionTreeClassifier()
    plain = qc.distill(teacher, blank, rows, qc.Linf(1), rounds=1)
    run = qc.distill(teacher, blank, rows, qc.Linf(1))
    assert (plain.status, run.status) == ("budget", "consistent") and not hasattr(blank, "tree_")
    assert [step.failing for step in run.history] == [plain.history[0].failing, 0]
    student = pickle.loads(pickle.dumps(run.student))
    assert failing(plain.student, teacher, rows) > 0 == failing(student, teacher, rows)
    new, old, right = (model.predict(GRID) for model in (student, plain.student, teacher))
    assert ((new == old) | (new == right)).all() and "class: bb" in export_text(student)


def test_a_label_that_no_row_has_is_learnt():
    teacher, rows = fitted(TEACHERS[0])
    rows = rows[teacher.predict(rows) == "bb"]
    run = qc.distill(teacher, DecisionTreeClassifier(), rows, qc.Linf(1))
    assert len(run.student.classes_) > 1 and failing(run.student, teacher, rows) == 0


@pytest.mark.parametrize(
    "student",
    [DecisionTreeClassifier(max_leaf_nodes=12), RandomForestClassifier(3), LogisticRegression()],
    ids=lambda s: type(s).__name__,
)
def test_the_best_of_the_refitted_students_is_kept(student):
    teacher, rows = fitted(TEACHERS[0])
    run = qc.distill(teacher, student, rows, qc.Linf(1), rounds=4)
    best = min(step.failing for step in run.history)
    assert run.status == ("budget" if best else "consistent")
    assert failing(run.student, teacher, rows) <= best == run.comparison.counts["disagree"]
    assert run.history[-1].points > len(rows)


def test_frames_and_pipelines():
    teacher, rows = fitted(TEACHERS[0])
    frame = pd.DataFrame(rows, columns=list("abc"))
    named = RandomForestClassifier(4, max_depth=3, random_state=0).fit(frame, teacher.predict(rows))
    for leaves, status in ((None, "consistent"), (3, "budget")):
        run = qc.distill(
            named, DecisionTreeClassifier(max_leaf_nodes=leaves), frame, qc.Linf(1), rounds=2
        )
        assert run.status == status and list(run.student.feature_names_in_) == list("abc")
    frame, labels = census(150)
    teacher = one_hot(RandomForestClassifier(4, max_depth=4, random_state=0)).fit(frame, labels)
    run = qc.distill(
        teacher, ordinal(DecisionTreeClassifier()), frame, qc.Box({"age": 2}), rounds=3
    )
    left = in_box(run.student, teacher, frame, age=2).sum()
    assert left == run.comparison.counts["disagree"] < run.history[0].failing


def test_time_and_bad_students():
    teacher, rows = fitted(TEACHERS[0])
    assert (
        qc.distill(teacher, DecisionTreeClassifier(), rows, qc.Linf(1), timeout=0).status
        == "unknown"
    )
    with pytest.raises(qc.InvalidType, match="student must be an estimator"):
        qc.distill(teacher, DecisionTreeClassifier, rows, qc.Linf(1))


def test_a_student_that_cannot_read_the_rows_is_told_what_it_needs():
    frame, labels = census(40)
    teacher = ordinal(DecisionTreeClassifier(max_depth=2)).fit(frame, labels)
    with pytest.raises(qc.InvalidValue, match="a pipeline with its own encoders"):
        qc.distill(teacher, DecisionTreeClassifier(), frame, qc.Box({"age": 1}))
