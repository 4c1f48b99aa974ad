import itertools
import math

import pytest

import qcformal as qc
from qcformal import bounds


@pytest.mark.parametrize(
    ("size", "eps", "delta"), [(1, 0.5, 0.5), (28, 0.1, 0.05), (3**50, 0.01, 1e-9)]
)
def test_occam_is_the_least_size_that_the_union_bound_allows(size, eps, delta):
    m = bounds.occam_sample(size, eps, delta)
    assert size * math.exp(-eps * m) <= delta < size * math.exp(-eps * (m - 1))


@pytest.mark.parametrize("d", [0, 1, 7, 60])
@pytest.mark.parametrize(("eps", "delta"), [(0.5, 0.5), (0.125, 0.001)])
def test_the_vc_bound_is_the_least_size_of_the_proof(d, eps, delta):
    def enough(m):
        growth = d * math.log(2 * math.e * m / d) if d else 0
        return math.log(2) * (1 - eps * m / 2) + growth <= math.log(delta)

    sizes = (m for m in itertools.count(1) if eps * m >= 24 and 2 * m >= d and enough(m))
    assert bounds.vc_sample(d, eps, delta) == next(sizes)


def test_sample_bounds_count_the_right_classes():
    accuracy = "1/1000", "1/10"

    def occam(size):
        return bounds.occam_sample(size, *accuracy)

    conjunctions = qc.classes.conjunctions(3)
    assert bounds.conjunction_sample(3, *accuracy) == occam(len(conjunctions))
    assert bounds.conjunction_sample(3, *accuracy, monotone=True) == occam(8)
    assert bounds.soa_sample(conjunctions, *accuracy, printed=True) == occam(28)
    assert bounds.soa_sample(conjunctions, *accuracy) == occam(2**8)
    assert bounds.online_sample(10, 2, *accuracy) == occam(2**21)
    for n in (1, 2, 3, 4):
        assert bounds.winnow_sample(n, *accuracy) >= occam(len(qc.classes.ltfs(n)))
    vectors = sum(sum(map(abs, v)) <= 3 for v in itertools.product(range(-3, 4), repeat=4))
    assert bounds.printed_winnow_sample(3, 3, *accuracy) == occam(vectors)
    assert bounds.printed_online_sample(3, "1/10", "1/2") == math.ceil(10 * (3 + math.log(2)))
    assert bounds.conjunction_sample(10**6, 0.5, 0.5) == math.ceil(2e6 * math.log(3) + math.log(4))


def test_a_loop_that_verifies_can_need_the_repaired_query_bound():
    concepts = qc.ConceptClass.from_table(["00", "01"])
    worst = qc.worst_case(lambda: qc.SOA(concepts), concepts, qc.Hamming(0), ["0", "1"])
    assert bounds.soa_queries(concepts, 2, printed=True) < worst.value
    assert worst.value == bounds.soa_queries(concepts, 2)


def test_mistake_bounds_have_their_stated_form():
    assert 1 < bounds.winnow_mistakes(1000, 50) / (2 * 101**2 * math.log(2002)) < 1.01
    assert bounds.winnow_queries(5, 3, 10) == 10 * (bounds.winnow_mistakes(5, 3) + 1)
    assert bounds.halfspace_mistakes(2, 1, support_margin="3/2") == 36
    assert bounds.halfspace_queries(5, 2, 1, support_margin="3/2", oracle_margin=1) == 50
    assert bounds.printed_halfspace_queries(5, 2, "1/2") == 80
    assert (
        bounds.conjunction_queries(4, 3) == 8
        and bounds.conjunction_queries(4, 3, printed=True) == 11
    )
    assert bounds.halfspace_sample(2, 0.5, 0.5) > bounds.halfspace_robust_vc(2) > 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bounds.occam_sample(0, 0.1, 0.1), "size"),
        (lambda: bounds.occam_sample(5, 1, 0.1), "epsilon"),
        (lambda: bounds.vc_sample(5, 0.1, 0), "delta"),
        (lambda: bounds.winnow_sample(5, math.nan, 0.1), "epsilon"),
        (lambda: bounds.perceptron_mistakes(1, 0), "margin"),
        (lambda: bounds.halfspace_mistakes(1, 1), "oracle_margin"),
        (lambda: bounds.halfspace_mistakes(1, 1, support_margin=1), "endless"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(qc.Error, match=message):
        call()


@pytest.mark.parametrize("n", [2, 3, 100])
def test_the_halfspace_bound_is_the_one_counted_from_the_formula(n):
    assert bounds.halfspace_robust_vc(n) == qc.symbolic.RobustLoss(n).vc_bound
