"""A short tour: queries, a certificate, two audits, a learning run, a dimension and a game."""

import numpy as np

import qcformal as qc

rng = np.random.default_rng(0)
weights = rng.integers(-100, 101, 64)
bias = -int(weights.sum()) // 2
target = qc.LTF(weights, bias)
rounded = qc.LTF(4 * np.round(weights / 4), bias)
points = rng.integers(0, 2, (50, 64))
ball = qc.Hamming(3)

print("Does rounding the weights of a threshold function on 64 bits change it within 3 flips?")
answers = qc.LEQ(target, ball).batch(rounded, points)
print(f"  At the points themselves: on {sum(rounded(x) != target(x) for x in points)} of 50.")
print(f"  Somewhere in their balls: on {answers.disagree.sum()} of 50. The rest provably agree.")
index = answers.disagree.argmax()
answer = answers[index]
flips = np.flatnonzero(answer.counterexample != points[index]).tolist()
print(
    f"  At point {index}, flip the bits {flips}: the target says {answer.label}, the copy does not."
)

print("\nDoes a ReLU network change within ℓ∞ distance 0.1 if its weights are rounded to eighths?")
layers = [(rng.normal(size=shape), rng.normal(size=shape[0]) / 4) for shape in [(6, 3), (2, 6)]]
network = qc.Network(layers)
quantised = qc.Network([(np.round(8 * W) / 8, np.round(8 * b) / 8) for W, b in layers])
found = qc.compare(quantised, network, rng.normal(size=(40, 3)), qc.Linf("0.1"))
print(f"  {found}")
certificate = found.certificate(next(row.row for row in found.rows if row.verdict == "agree"))
certificate.check()
print(f"  An independent checker accepts a proof of one agreement, of {certificate.size:,} bytes.")

print("\nWhat is lost if 12 boosted stumps are cut to 6, when age may move by 2 and income by 3?")
rows = np.column_stack([rng.integers(18, 70, 200), rng.integers(10, 100, 200)])
residual, stumps = np.where(2 * rows[:, 0] + rows[:, 1] > 140, 1.0, -1.0), []
for feature in [0, 1] * 6:
    column = rows[:, feature]
    cut = max(
        np.unique(column)[:-1], key=lambda t: abs((residual - residual.mean())[column <= t].sum())
    )
    left, right = residual[column <= cut].mean() / 3, residual[column > cut].mean() / 3
    residual -= np.where(column <= cut, left, right)
    nodes = {"left": [1, -1, -1], "right": [2, -1, -1], "values": [0, left, right]}
    stumps.append({"feature": [feature, 0, 0], "threshold": [cut, 0, 0], **nodes})
small, big = (
    qc.Ensemble(2, stumps[:count], ["refuse", "grant"], feature_names=["age", "income"])
    for count in (6, 12)
)
found = qc.compare(small, big, rows, qc.Box({"age": 2, "income": 3}), domain="data")
print(f"  {found}")
for rule in found.rules(2):
    print(f"  Proved on a whole region: {rule}")

print("\nLearning a conjunction from local equivalence queries:")
oracle = qc.LEQ(qc.parse("x0 & ~x2 & x5", n=12), qc.Hamming(2))
run = qc.learn(qc.ConjunctionLearner(12), oracle, rng.integers(0, 2, (40, 12)))
print(f"  {run.hypothesis}, after {run.queries} queries and {run.mistakes} counterexamples.")

print("\nThe robust VC dimension of conjunctions on 3 variables, at radius 0 to 3:")
conjunctions = qc.classes.conjunctions(3)
print(" ", [qc.robust_vc_dimension(conjunctions, qc.Hamming(r)).value for r in range(4)])

print("\nThe best attack on an error hidden in a cycle of 12 points:")
solution = qc.solve_game(qc.games.hidden_arc(12, 2, 3))
print(f"  {solution.query_complexity} queries; the entropy bound is {solution.entropy_bound:.2f}.")
