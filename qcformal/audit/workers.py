"""Blocks of rows here, in threads, in processes or on an executor, with the same findings."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any, TypeAlias

from numpy.typing import NDArray

from qcformal.audit.finder import Finder, Finding, Wanted
from qcformal.core.errors import InternalError
from qcformal.engine.problem import Problem
from qcformal.geometry.perturbations import Perturbation
from qcformal.runtime.deadline import NEVER, Deadline
from qcformal.runtime.spread import in_threads, on_executor

_Block: TypeAlias = tuple[int, NDArray[Any]]

_BLOCK = 512
_THREAD_BLOCK = 2048  # Fewer and longer calls hold the interpreter's lock for less of the time.
_REMOTE_BLOCKS = 64  # Each carries the models, and lays them out anew.
_SAMPLE = 256
_SEARCHES_WORTH_PROCESSES = 25_000  # Single searches that outlast the start of a process.
_GRACE = 0.3  # For the findings that are on their way at the deadline.


def findings(
    problem: Problem,
    balls: Sequence[Perturbation],
    matrix: NDArray[Any],
    done: Sequence[bool],
    wanted: Wanted,
    deadline: Deadline,
    *,
    jobs: int,
    executor: Executor | None,
) -> Generator[Finding, None, None]:
    """A finding for each row that is not done and is reached in time, and perhaps for others."""
    finder, count = Finder(problem, balls, wanted, deadline), len(matrix)
    alone = jobs == 1 and executor is None
    step = 1 if alone and not any(done) else finder.restart_every

    def blocks(size: int) -> Iterator[_Block]:
        """Each block from its first open row, or from the restart of the solver before that."""
        size = -(-size // step) * step
        for start in range(0, count, size):
            if not deadline.expired() and False in (part := done[start : start + size]):
                first = start + part.index(False) // step * step
                yield first, matrix[first : start + size]

    if alone:
        for block in blocks(_BLOCK):
            yield from finder(*block)
        return
    bare = problem._replace(hypothesis=_bare(problem.hypothesis), target=_bare(problem.target))
    remote, share = partial(Finder, bare, balls, wanted), -(-count // (8 * jobs))
    if executor is not None:
        yield from _on_executor(remote, blocks(-(-count // _REMOTE_BLOCKS)), executor, deadline)
    elif finder.searches(matrix[:: -(-count // _SAMPLE)]) * count < _SEARCHES_WORTH_PROCESSES:
        scans = in_threads(finder.scan, blocks(min(_THREAD_BLOCK, share)), jobs, deadline)
        with closing(scans):
            for scanned in scans:
                yield from finder.finish(scanned)
    else:
        yield from _in_processes(remote(deadline), blocks(min(_BLOCK, share)), jobs, deadline)


def _bare(model: Any) -> Any:
    """The model as a worker gets it: without an estimator, which would load scikit-learn there."""
    return model.replayed_by(None) if model.imported else model


def _in_processes(
    finder: Finder, blocks: Iterator[_Block], jobs: int, deadline: Deadline
) -> Iterator[Finding]:
    """The findings as they end, even during a slow row. Closing this ends the processes."""
    from qcformal.runtime.child import ChildEnded
    from qcformal.runtime.pool import Pool

    limit = NEVER.within(deadline.remaining() + _GRACE)
    try:
        with Pool(jobs) as pool:  # Plain tuples pickle several times faster than named ones.
            found = pool.stream(lambda block: map(tuple, finder(*block)), blocks, limit)
            yield from map(Finding._make, found)
    except ChildEnded as ended:
        raise InternalError(str(ended)) from None


def _on_executor(
    make: Callable[[Deadline], Finder],
    blocks: Iterator[_Block],
    executor: Executor,
    deadline: Deadline,
) -> Iterator[Finding]:
    # A deadline reads this machine's clock, so a remote worker gets the seconds that are left.
    calls = (partial(_whole_block, make, block, deadline.remaining()) for block in blocks)
    limit = NEVER.within(deadline.remaining() + _GRACE)
    with closing(on_executor(executor, calls, limit)) as results:
        for found in results:
            yield from map(Finding._make, found)


def _whole_block(
    make: Callable[[Deadline], Finder], block: _Block, seconds: float
) -> list[tuple[Any, ...]]:
    return list(map(tuple, make(NEVER.within(seconds))(*block)))
