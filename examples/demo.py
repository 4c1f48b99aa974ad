"""A short tour: one query, a batch, a learning run, a dimension and an attack game."""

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
