"""scikit-learn's `MLPClassifier`. Its sigmoid or softmax keeps the order of the scores."""

from typing import Any

import numpy as np

from qcformal.core.errors import InvalidValue, shown
from qcformal.importers.dense import Sums
from qcformal.models import Network
from qcformal.models.imported.layers import fractions


def from_mlp(mlp: Any, **options: Any) -> Network:
    """The network of a fitted estimator, given the scaling and the feature names as `options`."""
    layers = [(np.transpose(w), b) for w, b in zip(mlp.coefs_, mlp.intercepts_, strict=True)]
    if len(layers) > 1 and mlp.activation not in ("relu", "identity"):
        raise InvalidValue(
            f"cannot import an MLPClassifier with activation={shown(mlp.activation)}; it must be "
            "'relu' or 'identity'"
        )
    network = Network(layers, labels=mlp.classes_, **options)
    if mlp.activation == "relu":
        return network
    total = Sums.plain((network.n,), network.n)
    for weights, biases in layers:
        total = total.times(weights.astype(np.float64), biases.shape).shifted(1, fractions(biases))
    return Network(total.layers(), labels=mlp.classes_, **options)
