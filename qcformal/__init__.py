"""Exact verification for robust learning.

The public names are those of `__all__`, here and in the namespaces that it lists. Each is imported
when first used, so `import qcformal` loads no solver, compiler or plotting library.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qcformal import (
        bounds,
        certificates,
        claims,
        classes,
        games,
        oracles,
        plots,
        symbolic,
        tasks,
    )
    from qcformal.certificates import Certificate, certify, to_dimacs, to_smtlib
    from qcformal.classes import ConceptClass
    from qcformal.core.errors import (
        BudgetExceeded,
        Error,
        InternalError,
        InvalidType,
        InvalidValue,
        LimitExceeded,
        MissingExtra,
        NotExact,
        TimedOut,
    )
    from qcformal.core.results import Bounds, Estimate, Verdict
    from qcformal.core.version import __version__
    from qcformal.engine.warm_up import warm_up
    from qcformal.games import AttackGame, solve_game
    from qcformal.geometry.balls import L1, L2, Ball, Hamming, Linf
    from qcformal.geometry.distributions import Finite, Product, Sampler, Uniform
    from qcformal.geometry.domain import Domain
    from qcformal.io.files import from_dict, load, save
    from qcformal.io.results import read_results, write_results
    from qcformal.io.sklearn import from_sklearn
    from qcformal.io.tables import read_table
    from qcformal.learning import (
        SOA,
        ConjunctionLearner,
        CuttingPlane,
        Halving,
        Perceptron,
        RobustERM,
        Transcript,
        Winnow,
        learn,
        learn_from_distribution,
        optimal_membership_queries,
        optimal_mistakes,
        worst_case,
    )
    from qcformal.measures.compare import compare
    from qcformal.measures.dimensions import (
        dimension_table,
        dual_vc_dimension,
        growth_function,
        littlestone_dimension,
        robust_vc_dimension,
        vc_dimension,
    )
    from qcformal.measures.halfspace_dimension import halfspace_robust_vc_dimension
    from qcformal.measures.risks import (
        constant_in_ball_risk,
        estimate_robust_risk,
        robust_risk,
        robust_risk_curve,
        standard_risk,
    )
    from qcformal.models import (
        LTF,
        BlackBox,
        Conjunction,
        DecisionList,
        Halfspace,
        Model,
        Parity,
        TruthTable,
        parse,
    )
    from qcformal.oracles.answers import Answer, Answers
    from qcformal.oracles.distance import distance_to_disagreement
    from qcformal.oracles.equivalence import LEQ, leq
    from qcformal.symbolic import eliminate

_HOMES = {
    "certificates": ("Certificate", "certify", "to_dimacs", "to_smtlib"),
    "classes": ("ConceptClass",),
    "core.errors": (
        "BudgetExceeded",
        "Error",
        "InternalError",
        "InvalidType",
        "InvalidValue",
        "LimitExceeded",
        "MissingExtra",
        "NotExact",
        "TimedOut",
    ),
    "core.results": ("Bounds", "Estimate", "Verdict"),
    "core.version": ("__version__",),
    "engine.warm_up": ("warm_up",),
    "games": ("AttackGame", "solve_game"),
    "geometry.balls": ("Ball", "Hamming", "L1", "L2", "Linf"),
    "geometry.distributions": ("Finite", "Product", "Sampler", "Uniform"),
    "geometry.domain": ("Domain",),
    "io.files": ("from_dict", "load", "save"),
    "io.results": ("read_results", "write_results"),
    "io.tables": ("read_table",),
    "io.sklearn": ("from_sklearn",),
    "learning": (
        "ConjunctionLearner",
        "CuttingPlane",
        "Halving",
        "Perceptron",
        "RobustERM",
        "SOA",
        "Transcript",
        "Winnow",
        "learn",
        "learn_from_distribution",
        "optimal_membership_queries",
        "optimal_mistakes",
        "worst_case",
    ),
    "measures.compare": ("compare",),
    "measures.dimensions": (
        "dimension_table",
        "dual_vc_dimension",
        "growth_function",
        "littlestone_dimension",
        "robust_vc_dimension",
        "vc_dimension",
    ),
    "measures.halfspace_dimension": ("halfspace_robust_vc_dimension",),
    "measures.risks": (
        "constant_in_ball_risk",
        "estimate_robust_risk",
        "robust_risk",
        "robust_risk_curve",
        "standard_risk",
    ),
    "models": (
        "BlackBox",
        "Conjunction",
        "DecisionList",
        "Halfspace",
        "LTF",
        "Model",
        "Parity",
        "TruthTable",
        "parse",
    ),
    "oracles.answers": ("Answer", "Answers"),
    "oracles.distance": ("distance_to_disagreement",),
    "oracles.equivalence": ("LEQ", "leq"),
    "symbolic": ("eliminate",),
}
_NAMESPACES = (
    "bounds",
    "certificates",
    "claims",
    "classes",
    "games",
    "oracles",
    "plots",
    "symbolic",
    "tasks",
)

__all__ = [
    "L1",
    "L2",
    "LEQ",
    "LTF",
    "SOA",
    "Answer",
    "Answers",
    "AttackGame",
    "Ball",
    "BlackBox",
    "Bounds",
    "BudgetExceeded",
    "Certificate",
    "ConceptClass",
    "Conjunction",
    "ConjunctionLearner",
    "CuttingPlane",
    "DecisionList",
    "Domain",
    "Error",
    "Estimate",
    "Finite",
    "Halfspace",
    "Halving",
    "Hamming",
    "InternalError",
    "InvalidType",
    "InvalidValue",
    "LimitExceeded",
    "Linf",
    "MissingExtra",
    "Model",
    "NotExact",
    "Parity",
    "Perceptron",
    "Product",
    "RobustERM",
    "Sampler",
    "TimedOut",
    "Transcript",
    "TruthTable",
    "Uniform",
    "Verdict",
    "Winnow",
    "__version__",
    "bounds",
    "certificates",
    "certify",
    "claims",
    "classes",
    "compare",
    "constant_in_ball_risk",
    "dimension_table",
    "distance_to_disagreement",
    "dual_vc_dimension",
    "eliminate",
    "estimate_robust_risk",
    "from_dict",
    "from_sklearn",
    "games",
    "growth_function",
    "halfspace_robust_vc_dimension",
    "learn",
    "learn_from_distribution",
    "leq",
    "littlestone_dimension",
    "load",
    "optimal_membership_queries",
    "optimal_mistakes",
    "oracles",
    "parse",
    "plots",
    "read_results",
    "read_table",
    "robust_risk",
    "robust_risk_curve",
    "robust_vc_dimension",
    "save",
    "solve_game",
    "standard_risk",
    "symbolic",
    "tasks",
    "to_dimacs",
    "to_smtlib",
    "vc_dimension",
    "warm_up",
    "worst_case",
    "write_results",
]


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:  # A type checker should still see a misspelt name as an error.

    def __getattr__(name):
        if name in _NAMESPACES:
            return importlib.import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
