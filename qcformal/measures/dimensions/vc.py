"""The VC dimension, the robust VC dimension and the dual VC dimension."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from qcformal.classes.concept_class import ConceptClass, as_class
from qcformal.classes.packed import Packed, first_occurrences, pack_columns
from qcformal.core.errors import LimitExceeded, TimedOut
from qcformal.core.numbers import integer, one_of
from qcformal.core.results import Bounds
from qcformal.geometry.perturbations import Perturbation
from qcformal.measures.dimensions.by_theorem import under_ceiling, unlisted_bounds
from qcformal.measures.dimensions.differences import DifferenceSearch, within_reach
from qcformal.measures.dimensions.local import local_search
from qcformal.measures.dimensions.losses import (
    LOSSES,
    Dilation,
    LossClass,
)
from qcformal.measures.dimensions.search import (
    BACKENDS,
    PATIENCE,
    Climber,
    Progress,
    extended,
    finder,
    realisers,
)
from qcformal.measures.dimensions.shattering import Question
from qcformal.measures.dimensions.symmetry import MemberIndex, Symmetry
from qcformal.measures.dimensions.witnesses import (
    DualShatteredSet,
)
from qcformal.runtime.deadline import Deadline

# Time set aside for reading a witness off the loss class.
_SECONDS_PER_LOSS = 1e-7


def _counting_bound(functions: int, points: int) -> int:
    """Shattering d points takes 2^d functions."""
    return min(functions.bit_length() - 1, points)


def _greedy(
    progress: Progress, backend: str, functions: Packed, points: int, deadline: Deadline
) -> None:
    """The lower end before any search. SAT takes no hint from the greedy choice."""
    if backend == "search" and not progress.settled:
        found = extended(functions, points, [], deadline)
        progress.shattered = max(progress.shattered, found, key=len)


def _symmetry(backend: str, n: int, classes: list[MemberIndex], deadline: Deadline) -> Symmetry:
    """SAT uses none, so that it is a second opinion on the symmetries too."""
    return Symmetry.detect(n, classes, deadline) if backend == "search" else Symmetry()


def largest_shattered(concepts: ConceptClass, backend: str, deadline: Deadline) -> Progress:
    """As much of the VC dimension as the time allows."""
    n, count = concepts.n * concepts.on_cube, len(concepts._space)
    progress = Progress([], count)
    _search_listed(progress, concepts.packed, count, n, backend, deadline)
    return progress


def _search_listed(
    progress: Progress,
    tables: Packed,
    points: int,
    n: int,
    backend: str,
    deadline: Deadline,
    climb: Climber | None = None,
) -> None:
    """Search distinct functions on {0,1}^n, or with n = 0 on other points."""
    progress.upper = min(progress.upper, _counting_bound(len(tables), points))
    _greedy(progress, backend, tables, points, deadline)
    if progress.settled:
        return
    with contextlib.suppress(TimedOut):
        symmetry = _symmetry(backend, n, [MemberIndex(tables)], deadline)
        mixed = tables[np.random.default_rng(0).permutation(len(tables))]
        progress.narrow(finder(backend, mixed, points, symmetry), deadline, climb)


def _dimension(
    question: Question, at_least: object, start: object, seed: object, backend: str
) -> Bounds:
    """The VC dimension of a class, or of its losses."""
    concepts, deadline = question.concepts, question.deadline
    backend, seed = one_of(backend, "backend", BACKENDS), integer(seed, "seed")
    size = len(question.hypotheses)
    if question.loss == "exact":
        size = (
            size * (size - 1) // 2 + 1 if question.hypotheses == concepts else size * len(concepts)
        )
    goal = None if at_least is None else integer(at_least, "at_least")
    progress = Progress([], _counting_bound(size, question.points), goal)

    def climb(first: Sequence[int], patience: float, limit: Deadline) -> Iterator[list[int]]:
        cube = concepts.on_cube and question.loss == "exact"
        return local_search(question.pairs, first, patience, limit, cube=cube, seed=seed)

    climber = climb if backend == "search" else None
    with contextlib.suppress(TimedOut):
        if start is not None:
            progress.shattered, upper = question.start(start)
            progress.upper = min(progress.upper, progress.upper if upper is None else upper)
        if question.loss == "exact":
            _search_losses(progress, question, backend, climber)
        else:
            tables, labelled = question.functions, question.loss == "constant"
            distinct = tables[first_occurrences(tables)] if labelled else tables
            n, count = (concepts.n + labelled) * concepts.on_cube, question.points << labelled
            _search_listed(progress, distinct, count, n, backend, deadline, climber)
            if tuple(progress.shattered) not in question.shattered:
                question.shattered[tuple(progress.shattered)] = realisers(
                    tables, progress.shattered
                )
    witness = question.witness(progress.shattered)
    return Bounds(len(progress.shattered), progress.upper, witness=witness)


def _search_losses(
    progress: Progress, question: Question, backend: str, climb: Climber | None
) -> None:
    """Search the exact-in-the-ball losses: as a list if they fit, and else through their pairs."""
    if progress.settled:
        return
    concepts, hypotheses, count = question.concepts, question.hypotheses, question.points
    deadline = question.deadline
    dilation = Dilation(question.around, deadline)
    n = 0 if dilation.radius is None else concepts.n  # Other sets need not share a symmetry.
    losses = LossClass(concepts.packed, hypotheses.packed, dilation)
    sides = [MemberIndex(side.packed) for side in dict.fromkeys([concepts, hypotheses])]
    symmetry, failure = Symmetry(), None
    try:
        symmetry = _symmetry(backend, n, sides, deadline)
        losses.build(sides[0], sides[-1], symmetry, deadline.within(0.7 * deadline.remaining()))
        progress.upper = min(progress.upper, _counting_bound(len(losses.functions), count))
    except (TimedOut, LimitExceeded) as error:
        failure = error
    rest = deadline.within(deadline.remaining() - _SECONDS_PER_LOSS * len(losses.functions))
    functions = losses.functions if failure or rest.expired() else losses.mixed()
    _greedy(progress, backend, functions, count, rest)
    if failure is None and not rest.expired():
        progress.narrow(finder(backend, functions, count, symmetry), rest, climb)
    if tuple(progress.shattered) not in question.shattered:
        found = losses.pairs[realisers(losses.functions, progress.shattered)]
        question.shattered[tuple(progress.shattered)] = found.astype(np.int64)
    if failure is None:
        return
    del losses, functions
    if climb is not None and dilation.radius == 0 and within_reach(count, symmetry):
        progress.narrow(DifferenceSearch(question.pairs, symmetry), deadline, climb)
    elif climb is not None and (deadline.limited or progress.goal is not None):
        progress.climb(climb, deadline, math.inf if deadline.limited else PATIENCE)
    if not deadline.limited and not progress.settled:
        raise failure


def vc_dimension(
    concepts: ConceptClass,
    *,
    at_least: int | None = None,
    start: object = None,
    seed: int = 0,
    backend: str = "search",
    timeout: float | None = None,
) -> Bounds:
    """The size of the largest set of points that the class labels in every way.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    at_least : int, optional
        Stop once so many points are shattered, or it is proved that they cannot be.
    start : Bounds, witness or list of points, optional
        A shattered set to improve on, as for `robust_vc_dimension`.
    seed : int
        For the local search, which raises the lower end if the exact search is slow.
    backend : {"search", "sat"}
        The library's own search, or a slow second opinion from a SAT solver.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `ShatteredSet` of `lower` points.

    Raises
    ------
    InvalidValue
        If `start` is not shattered.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import ltfs
    >>> qc.vc_dimension(ltfs(2)).witness.points
    ((0, 0), (1, 0), (0, 1))
    """
    question = Question(concepts, None, None, None, Deadline(timeout))
    return _dimension(question, at_least, start, seed, backend)


def robust_vc_dimension(
    concepts: ConceptClass,
    ball: Perturbation,
    hypotheses: ConceptClass | None = None,
    *,
    loss: str = "exact",
    at_least: int | None = None,
    start: object = None,
    seed: int = 0,
    backend: str = "search",
    timeout: float | None = None,
) -> Bounds:
    """The VC dimension of the robust losses that `loss_class` defines.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    ball : Perturbation
        The set U(x), as in `ConceptClass.neighbourhoods`.
    hypotheses : ConceptClass, optional
        On the same points. By default the concepts.
    loss : {"exact", "constant"}
        "exact": a concept c and a hypothesis h lose at x if they differ somewhere in U(x).
        "constant": h loses at a labelled point (x, y) if it is not y on all of U(x).
    at_least : int, optional
        Stop once so many points are shattered, or it is proved that they cannot be.
    start : Bounds, witness or list of points, optional
        A shattered set to improve on. A witness from a smaller cube is padded. An earlier result
        for the same class, ball and loss passes on its upper end too.
    seed : int, optional
        For the local search, which runs if there is a `timeout` or `at_least`, and the exact search
        is slow or the loss class too large.
    backend : {"search", "sat"}
        The library's own search, or a slow second opinion from a SAT solver.
    timeout : float, optional
        Seconds for the whole call.

    Returns
    -------
    Bounds
        The witness is a `RobustShatteredSet`, or a `ConstantShatteredSet`, of `lower` points. A
        named class that is too large to list gets `constructions.robust_vc_bounds`.
        `lower_theorem` and `upper_theorem` name the theorem on which an end rests, if any.

    Raises
    ------
    InvalidValue
        If `start` is not shattered.
    LimitExceeded
        If the loss class is too large to hold. With a `timeout`, that gives bounds instead.

    Examples
    --------
    >>> import qcformal as qc
    >>> qc.robust_vc_dimension(qc.classes.conjunctions(4), qc.Hamming(1))
    Bounds(6, 6)
    >>> qc.robust_vc_dimension(qc.classes.conjunctions(4), qc.Hamming(1), loss="constant")
    Bounds(4, 4)
    """
    deadline, exact = Deadline(timeout), one_of(loss, "loss", LOSSES) == "exact"
    if exact and start is None and one_of(backend, "backend", BACKENDS) == "search":
        proved = unlisted_bounds(concepts, hypotheses, ball)
        if proved is not None:
            return proved
    question = Question(concepts, ball, hypotheses, loss, deadline)
    found = _dimension(question, at_least, start, seed, backend)
    return under_ceiling(found, concepts.n, ball, start) if exact and concepts.on_cube else found


def dual_vc_dimension(
    concepts: ConceptClass, *, backend: str = "search", timeout: float | None = None
) -> Bounds:
    """The size of the largest set of members to which the points give every labelling.

    Parameters
    ----------
    concepts : ConceptClass
        The class, on the cube or on any finite set of points.
    backend : {"search", "sat"}
        The library's own search, or a slow second opinion from a SAT solver.
    timeout : float, optional
        Seconds, after which the bounds so far are returned.

    Returns
    -------
    Bounds
        The witness is a `DualShatteredSet` of `lower` members.

    Examples
    --------
    >>> import qcformal as qc
    >>> from qcformal.classes import conjunctions
    >>> qc.dual_vc_dimension(conjunctions(3))
    Bounds(3, 3)
    """
    concepts = as_class(concepts, "concepts")
    backend = one_of(backend, "backend", BACKENDS)
    deadline = Deadline(timeout)
    columns = pack_columns(concepts.matrix)
    distinct = columns[first_occurrences(columns)]
    progress = Progress([], _counting_bound(len(distinct), len(concepts)))
    _greedy(progress, backend, distinct, len(concepts), deadline)
    progress.narrow(finder(backend, distinct, len(concepts), Symmetry()), deadline)
    points = concepts._space.at(realisers(columns, progress.shattered).tolist())
    witness = DualShatteredSet(concepts, tuple(progress.shattered), points)
    return Bounds(len(progress.shattered), progress.upper, witness=witness)
