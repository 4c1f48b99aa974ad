"""Running claims over their instances: here, in local processes, or on any executor."""

import math
import os
import queue
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property, partial
from itertools import islice
from typing import TypeAlias

from qcformal.claims.counterexample import Counterexample, describe_evidence
from qcformal.claims.definition import Claim
from qcformal.claims.execution import Portable, failure, run_here, run_in_child, run_on_worker
from qcformal.claims.findings import Finding, Outcome
from qcformal.claims.instances import Instance, key
from qcformal.claims.loading import BrokenFile, explain, load
from qcformal.claims.report import Report
from qcformal.claims.result import Result, summarise, with_theorems
from qcformal.claims.shrinking import shrink
from qcformal.claims.sources import fingerprint
from qcformal.claims.statements import Statement, judge
from qcformal.claims.store import Store
from qcformal.core.documents import PathLike
from qcformal.core.errors import InvalidType, InvalidValue, import_extra, shown
from qcformal.core.numbers import integer
from qcformal.runtime.deadline import NEVER, seconds
from qcformal.runtime.pool import Pool
from qcformal.runtime.progress import progress_bar

Claims: TypeAlias = Claim | PathLike | Iterable[Claim | Statement | PathLike]

_IN_FLIGHT = 2048


@dataclass
class _Sweep:
    """One claim, its instances, and the findings so far by position."""

    claim: Claim
    instances: list[Instance] = field(default_factory=list)
    findings: dict[int, Finding] = field(default_factory=dict)
    reused: int = 0

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.claim.check, self.claim.origin)

    @cached_property
    def portable(self) -> Portable:
        return Portable.of(self.claim)


_Task: TypeAlias = tuple[_Sweep, int]


def verify(
    claims: Claims,
    *,
    select: str | Sequence[str] = (),
    thorough: bool = False,
    timeout: float | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    store: PathLike | None = None,
    progress: bool = False,
) -> Report:
    """Run claims on all their instances.

    Checks run in this process, unless there is a `timeout`, more than one job, or an `executor`.
    The results do not depend on how they were run. The Lean theorems that claims name are checked
    on this machine in every run. A `Statement` is judged, unless `select` drops one of its claims.

    Parameters
    ----------
    claims : Claim, path or list
        Claims and statements, or Python files and folders that hold them. The files are run.
    select : str or list of str
        Patterns of the ids to keep, such as `"lq.*"`.
    thorough : bool
        Whether to add the thorough instances.
    timeout : float, optional
        Seconds for each instance, and for each Lean file.
    jobs : int
        The number of local processes.
    executor : concurrent.futures.Executor, optional
        Runs the checks, in place of `jobs`.
    store : str or Path, optional
        An SQLite file that keeps each finished instance, so that an interrupted run resumes.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Report
        A check that crashes has the outcome `error`, and the others still run.

    Raises
    ------
    InvalidValue
        If there is no claim, two have one id, or a pattern matches none.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> claims.verify(squares)
    <squares: refuted (expected: checked); n = 3>
    """
    limit, jobs = seconds(timeout), integer(jobs, "jobs", least=1)
    if executor is not None and (jobs > 1 or not hasattr(executor, "submit")):
        raise InvalidValue("give either jobs, or a concurrent.futures.Executor as executor")
    known, statements = _gather(claims)
    sweeps = [_Sweep(claim) for claim in _selected(known, select)]
    with ExitStack() as stack:
        kept = None if store is None else stack.enter_context(closing(Store(store)))
        for sweep in sweeps:
            _plan(sweep, thorough, kept)
        tasks = [(s, i) for s in sweeps for i in range(len(s.instances)) if i not in s.findings]
        advance = stack.enter_context(progress_bar(progress, "Instances", len(tasks)))
        finished = stack.enter_context(closing(_run(tasks, limit, jobs, executor)))
        for (sweep, index), finding in finished:
            sweep.findings[index] = finding
            if kept is not None:
                kept.add(sweep.claim.id, sweep.fingerprint, key(sweep.instances[index]), finding)
            advance(1)
    results = [
        summarise(s.claim, [(x, s.findings[i]) for i, x in enumerate(s.instances)], s.reused)
        for s in sweeps
    ]
    results = [_shrunk(r, s, limit, executor) for r, s in zip(results, sweeps, strict=True)]
    by_id = {r.id: r for r in with_theorems([s.claim for s in sweeps], results, limit)}
    dropped = {claim.id for claim in known} - set(by_id)
    judged = (judge(each, by_id) for each in statements if dropped.isdisjoint(each.claims))
    return Report(tuple(by_id.values()), tuple(judged))


def selected_claims(claims: Claims, select: str | Sequence[str]) -> list[Claim]:
    """The claims that `verify` would run."""
    return _selected(_gather(claims)[0], select)


def _gather(claims: Claims) -> tuple[list[Claim], list[Statement]]:
    single = isinstance(claims, str) or not isinstance(claims, Iterable)
    entries = [claims] if single else list(claims)  # type: ignore[arg-type]
    for entry in entries:
        if not isinstance(entry, Claim | Statement | str | os.PathLike):
            raise InvalidType(f"claims must be claims, files or folders, not {shown(entry)}")
    paths = [entry for entry in entries if isinstance(entry, str | os.PathLike)]
    given = [*entries, *load(*paths)]
    found = [entry for entry in given if isinstance(entry, Claim)]
    if not found:
        raise InvalidValue(f"there is no claim in {', '.join(map(str, paths)) or 'an empty list'}")
    id, count = Counter(claim.id for claim in found).most_common(1)[0]
    if count > 1:
        raise InvalidValue(f"{count} claims have the id {id!r}; each needs its own")
    return found, list(dict.fromkeys(entry for entry in given if isinstance(entry, Statement)))


def _selected(claims: list[Claim], select: str | Sequence[str]) -> list[Claim]:
    patterns = [select] if isinstance(select, str) else list(select)
    # A file that failed to run may hold the claim that was asked for.
    broken = [claim for claim in claims if isinstance(claim.check, BrokenFile)]
    for pattern in patterns:
        if not broken and not any(fnmatchcase(claim.id, pattern) for claim in claims):
            known = shown([claim.id for claim in claims])
            raise InvalidValue(f"no claim has an id like {pattern!r}; the ids are {known}")
    return [
        claim
        for claim in claims
        if claim in broken or any(fnmatchcase(claim.id, p) for p in patterns or ["*"])
    ]


def _plan(sweep: _Sweep, thorough: bool, store: Store | None) -> None:
    """List the instances, and take what the store has."""
    try:
        if isinstance(sweep.claim.check, BrokenFile):
            sweep.instances, sweep.findings = [{}], {0: failure(sweep.claim.check.reason)}
            return
        sweep.instances = sweep.claim.range(thorough=thorough)
        stamp = "" if store is None else sweep.fingerprint
    except Exception as error:
        sweep.instances, sweep.findings = [{}], {0: failure(explain(error))}
        return
    if store is not None:
        stored = store.finished(sweep.claim.id, stamp)
        keys = enumerate(map(key, sweep.instances))
        sweep.findings = {index: stored[name] for index, name in keys if name in stored}
        sweep.reused = len(sweep.findings)


def _run(
    tasks: list[_Task], limit: float, jobs: int, executor: Executor | None
) -> Generator[tuple[_Task, Finding], None, None]:
    if executor is not None:
        yield from _spread(tasks, limit, executor, run_on_worker, _IN_FLIGHT)
    elif jobs == 1 and limit == math.inf:
        for sweep, index in tasks:
            yield (sweep, index), run_here(sweep.claim.check, deepcopy(sweep.instances[index]))
    else:
        # An instance starts only once an earlier one is stored, so a kill loses no finished work.
        with Pool(jobs) as pool:
            yield from _spread(tasks, limit, pool.threads, partial(run_in_child, pool), jobs)


def _spread(
    tasks: list[_Task],
    limit: float,
    executor: Executor,
    run: Callable[[Portable, Instance, float], Finding],
    window: int,
) -> Iterator[tuple[_Task, Finding]]:
    waiting = iter(tasks)
    running: dict[Future[Finding], _Task] = {}
    done: queue.SimpleQueue[Future[Finding]] = queue.SimpleQueue()
    try:
        while True:
            for sweep, index in islice(waiting, window - len(running)):
                try:
                    future = executor.submit(run, sweep.portable, sweep.instances[index], limit)
                except Exception as error:  # The check does not pickle, or the pool is broken.
                    future = Future()
                    future.set_exception(error)
                running[future] = sweep, index
                future.add_done_callback(done.put)
            if not running:
                return
            future = done.get()
            try:
                finding = future.result()
            except Exception as error:
                finding = failure(explain(error))
            yield running.pop(future), finding
    finally:
        for future in running:
            future.cancel()


def _shrunk(result: Result, sweep: _Sweep, limit: float, executor: Executor | None) -> Result:
    """The result with a minimal counterexample, if the claim asks for one."""
    found = result.counterexample
    if not sweep.claim.shrink or found is None or result.outcome is not Outcome.REFUTED:
        return result
    with Pool(1) as pool:

        def check(instance: Instance) -> Finding:
            if executor is not None:
                return executor.submit(run_on_worker, sweep.portable, instance, limit).result()
            if limit == math.inf:
                return run_here(sweep.claim.check, deepcopy(instance))
            return run_in_child(pool, sweep.portable, instance, limit)

        first = found.instance, Finding(Outcome.REFUTED, found.details)
        instance, finding, minimal = shrink(
            *first, sweep.instances, check, NEVER.within(limit), points=sweep.claim.shrink is True
        )
    found = Counterexample(result.id, instance, finding.details)
    caveat = "" if minimal else "; shrinking stopped early, so this may not be minimal"
    evidence = describe_evidence(instance, finding.details) + caveat
    return replace(result, counterexample=found, evidence=evidence)


def replay(
    counterexample: Counterexample, claims: Claims, *, timeout: float | None = None
) -> Report:
    """Run the claim that a counterexample names on that instance alone.

    Parameters
    ----------
    counterexample : Counterexample
        From a `Result`, or from `qc.load`.
    claims, timeout
        As for `verify`.

    Returns
    -------
    Report

    Raises
    ------
    InvalidValue
        If no claim has its id.

    Examples
    --------
    >>> from qcformal import claims
    >>> @claims.claim("squares", "n² ≤ 2ⁿ", instances=claims.grid(n=range(9)))
    ... def squares(n):
    ...     return n**2 <= 2**n
    >>> claims.replay(claims.verify(squares)["squares"].counterexample, squares)
    <squares: refuted (expected: checked); n = 3>
    """
    if not isinstance(counterexample, Counterexample):
        raise InvalidType(f"expected a saved counterexample, not {shown(counterexample)}")
    selected = selected_claims(claims, counterexample.claim)
    only = [
        replace(claim, instances=[counterexample.instance], lean=(), shrink=False)
        for claim in selected
    ]
    return verify(only, timeout=timeout)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on a Dask cluster, for a `with` block.

    Parameters
    ----------
    address : str
        Of the cluster's scheduler.

    Returns
    -------
    context manager
        It gives a `concurrent.futures.Executor`.

    Raises
    ------
    InvalidValue
        If the scheduler cannot be reached.
    MissingExtra
        Without the extra `dask`.

    Examples
    --------
    >>> from qcformal import claims
    >>> with claims.dask_executor("tcp://scheduler:8786") as cluster:  # doctest: +SKIP
    ...     report = claims.verify("proofs", executor=cluster)
    """
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InvalidValue(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        yield client.get_executor(pure=False)
