"""Finite unions of segments of a line, as sorted arrays of disjoint (start, end) rows."""

import numpy as np

from qcformal.tasks.arrays import Floats, Mask


def merged(segments: Floats, length: float) -> Floats:
    """The union of any segments, within [0, length]. Empty ones are dropped."""
    segments = np.clip(segments, 0, length)
    segments = segments[segments[:, 0] < segments[:, 1]]
    if not len(segments):
        return segments
    segments = segments[np.argsort(segments[:, 0], kind="stable")]
    reach = np.maximum.accumulate(segments[:, 1])
    breaks = np.flatnonzero(segments[1:, 0] > reach[:-1])
    return np.column_stack([segments[np.r_[0, breaks + 1], 0], reach[np.r_[breaks, -1]]])


def widened(segments: Floats, by: float) -> Floats:
    """Each segment, longer by this much at both ends. The results may overlap."""
    return np.asarray(segments + np.array([-by, by]))


def complement(segments: Floats, length: float) -> Floats:
    """What a union leaves of [0, length]."""
    return merged(np.r_[0, segments.ravel(), length].reshape(-1, 2), length)


def common(first: Floats, second: Floats, length: float) -> Floats:
    """The intersection of two unions."""
    outside = np.concatenate([complement(first, length), complement(second, length)])
    return complement(merged(outside, length), length)


def total(segments: Floats) -> float:
    """The length of a union."""
    return float((segments[:, 1] - segments[:, 0]).sum())


def contains(segments: Floats, positions: Floats) -> Mask:
    """Which positions lie in a union."""
    ends = segments.ravel()
    inside: Mask = np.searchsorted(ends, positions, "right") % 2 == 1
    return np.asarray(inside | (np.searchsorted(ends, positions, "left") % 2 == 1))


def attackable(
    errors: tuple[Floats, Floats], length: float, along: float, across: float | None, scoring: str
) -> Floats:
    """The part of a sheet that can be attacked, given its own errors and the other sheet's.

    A move goes `along` the sheet, or to the other sheet and then at most `across` along that.
    """
    own, other = errors
    parts = [widened(own, along)]
    if across is not None:
        targets = other if scoring == "error_set" else complement(other, length)
        parts.append(widened(targets, across))
    return merged(np.concatenate(parts), length)
