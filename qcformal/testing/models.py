"""Checking that all the ways in which a model speaks say the same."""

import math
import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import cloudpickle
import numpy as np

from qcformal.core.errors import InvalidType, InvalidValue
from qcformal.core.numbers import integer
from qcformal.geometry.balls import Hamming, Linf
from qcformal.geometry.domain import Domain
from qcformal.geometry.perturbations import Perturbation
from qcformal.models import Model, base, model_from_dict
from qcformal.points import PointLike, Vector, coordinates, read_bits, read_rows
from qcformal.terms.evaluation import holds
from qcformal.testing.queries import Exact, check_query, grid, require, rivals, written

_POINTS_A_TRIAL = 40


def check_model(
    model: Model,
    *,
    reference: Callable[[Exact], Any] | None = None,
    points: PointLike | None = None,
    trials: int = 5,
    seed: int = 0,
) -> None:
    """Test a model's call, its terms, its copies and the oracle against each other.

    Each trial evaluates the model at many points. It then asks the oracle about the model and one
    of every built-in kind, on a small set that it also enumerates.

    Parameters
    ----------
    model : Model
        The model to test.
    reference : callable, optional
        What the model should compute, in plain Python, on a tuple of exact numbers.
    points : table, optional
        Typical inputs, around which to test. By default, points of the cube, and for a real model
        also multiples of 1/2 from −4 to 4.
    trials : int
        How many times to repeat the tests.
    seed : int
        For the random points and models.

    Raises
    ------
    Nonconforming
        At the first contradiction.

    Examples
    --------
    >>> import qcformal as qc
    >>> check_model(qc.parse("x0 & x1"), reference=max, trials=1)
    Traceback (most recent call last):
    qcformal.testing.queries.Nonconforming: at (...) the model gives 0, but the reference gives 1
    """
    n, rng = base.check_model(model, "model").n, random.Random(integer(seed, "seed"))
    real = not model.boolean or model._any_point
    given = []
    if points is not None:
        rows = read_rows(points, n, on_cube=not real, names=model.feature_names)
        given = [coordinates(rows[index], n) for index in range(len(rows))]
    copies = _copies(model)

    def draw(on_cube: bool) -> Exact:
        if given and (not real or not on_cube):
            return rng.choice(given)
        return tuple(
            rng.randrange(2) if on_cube else Fraction(rng.randint(-8, 8), 2) for _ in range(n)
        )

    for _ in range(integer(trials, "trials", least=1)):
        for k in range(_POINTS_A_TRIAL):
            x = draw(not real or k % 4 == 0)
            _check_point(model, x, reference, copies)
            _check_support(model, x, draw(not real))
        indices = rng.sample(range(n), min(n, 3))
        _check_on_cube(model, draw(True), indices, rng)
        if real:
            _check_in_space(model, draw(False), indices[:2], rng)


def _copies(model: Model) -> dict[str, Model]:
    copies = {"a pickled copy": cloudpickle.loads(cloudpickle.dumps(model))}
    try:
        document = model.to_dict()
    except InvalidType:  # It says that it cannot be saved.
        return copies
    try:
        return copies | {"a saved copy": model_from_dict(document)}
    except (InvalidType, InvalidValue) as error:
        require(False, f"the model is saved, but does not load: {error}")
    return copies


def _check_point(
    model: Model, x: Exact, reference: Callable[[Exact], Any] | None, copies: dict[str, Model]
) -> None:
    label, at = model(x), f"at {written(x)} the model gives"
    require(label in model.labels, f"{at} {label!r}, which is not among its labels")
    said = {"a second call": model(x)} | {name: copy(x) for name, copy in copies.items()}
    if reference is not None:
        said["the reference"] = reference(x)
    if set(x) <= {0, 1}:
        said["label_bits"] = model.label_bits(read_bits(x, model.n))
        said["label_rows"] = model.labels[model.label_rows(np.array([x], dtype=np.uint8))[0]]
    if not model.boolean:
        said["label_vector"] = model.label_vector(Vector.of(x))
    for name, other in said.items():
        require(other == label, f"{at} {label!r}, but {name} gives {other!r}")
    if not model.opaque:
        held = [y for y in model.labels if holds(model.region(y), x)]
        require(held == [label], f"{at} {label!r}, but its formula gives {held}")


def _check_support(model: Model, x: Exact, other: Exact) -> None:
    used = set(model.support)
    z = tuple(value if index in used else other[index] for index, value in enumerate(x))
    fault = f"the label changes from {written(x)} to {written(z)}, outside the model's support"
    require(model(x) == model(z), fault)


def _check_on_cube(model: Model, x: Exact, indices: list[int], rng: random.Random) -> None:
    points = [z for z in grid(x, indices, (-1, 0, 1)) if set(z) <= {0, 1}]
    near = [z for z in points if sum(a != b for a, b in zip(x, z, strict=True)) <= 2]
    frozen = [index for index in range(model.n) if index not in indices]
    domain = Domain(frozen=frozen) if frozen else None
    for rival in rivals(rng, x, indices, model.labels, on_cube=True):
        backends = ["auto", "enumerate"] + ["smt"] * (not model.opaque and not rival.opaque)
        pair = rng.sample([model, rival], 2)
        check_query(
            pair[0], pair[1], x, Hamming(2), near, domain=domain, backend=rng.choice(backends)
        )


def _check_in_space(model: Model, x: Exact, indices: list[int], rng: random.Random) -> None:
    whole = tuple(math.floor(value) if i in indices else value for i, value in enumerate(x))
    domain = Domain(integer=indices, frozen=[i for i in range(model.n) if i not in indices])
    listed = grid(x, indices, (Fraction(-1, 2), 0, Fraction(1, 3)))
    for rival in rivals(rng, whole, indices, model.labels, on_cube=False):
        h, c = rng.sample([model, rival], 2)
        check_query(h, c, whole, Linf(1), grid(whole, indices, (-1, 0, 1)), domain=domain)
        check_query(h, c, x, Perturbation({x: listed}), listed)
