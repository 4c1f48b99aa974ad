"""What the API reference lists, and so what tests/test_docstrings.py holds to its standard."""

import inspect
import pydoc
import re

import qcformal as qc

# Methods that the engine calls. They have no underscore, but are not for users.
INTERNAL = {
    "Ball": "of_size",
    "Box": "in_codes on_columns",
    "Combination": "simplest",
    "ConcentricSpheres": "turn",
    "Conjunction": "label_words",
    "Constant": "label_floats like",
    "DimensionTable": "heading",
    "Domain": "bind on_columns",
    "EdgeAdversary": "follow",
    "Emulation": "carry",
    "Ensemble": "row_strays stray",
    "Forest": "flat trees",
    "Imported": "decisive_rows label_floats lead position_at renamed replay_floats replayed_by "
    "row_estimates scores_at",
    "KnownMove": "check_length",
    "LabelRule": "allowed clear_position loses wins",
    "Linear": "integers label_floats rounded score_at",
    "LinearClassifier": "integers lead_weights near_lead_bias unscaled",
    "Model": "decisive decisive_at formula label_at label_bits label_rows label_vector region "
    "replay winning",
    "Network": "is_circuit",
    "Perturbation": "family measure resized",
    "Pipeline": "around on replace",
    "RealBall": "float_radius",
    "Relabelled": "simplest",
    "RawTable": "rename rows",
    "Table": "locating",
    "Threat": "slack",
}


def namespaces():
    """`qc` and the namespaces that it lists, by the names that a user writes."""
    parts = {f"qc.{name}": getattr(qc, name) for name in qc.__all__}
    return {"qc": qc} | {name: part for name, part in parts.items() if inspect.ismodule(part)}


def public(module):
    """The public functions and classes of a namespace."""
    return {name: item for name in module.__all__ if callable(item := getattr(module, name))}


PUBLIC = {item for module in namespaces().values() for item in public(module).values()}


def members(cls):
    """The function behind each method and property to list under a class.

    What a public base has is listed there, unless the class gives it a docstring of its own.
    """
    bases = [base for base in cls.__mro__ if base.__module__.startswith("qcformal.")]
    hidden = {"from_dict", *(n for b in bases for n in INTERNAL.get(b.__name__, "").split())}
    above = {name for base in bases[1:] if base in PUBLIC for name in dir(base)}
    found = {}
    for base in bases:
        for name, member in vars(base).items():
            for part in ("fget", "func", "__func__"):
                member = getattr(member, part, member)
            listed = inspect.isfunction(member) and not name.startswith("_") and name not in hidden
            if listed and (name not in above or (base is cls and member.__doc__)):
                found.setdefault(name, member)
    return found


def results(items, seen):
    """The further classes that `items` return or hold, or name in `backquotes`."""
    for item in items:
        is_class = inspect.isclass(item)
        for owner in [item, *members(item).values()] if is_class else [inspect.unwrap(item)]:
            hints = inspect.get_annotations(owner)
            fields = [] if item in PUBLIC or owner is not item else hints
            types = [hints.get(name) for name in ["return", *fields] if not name.startswith("_")]
            paths = re.findall(r"[\w.]+", " ".join(map(inspect.formatannotation, types)))
            for path in paths + re.findall(r"`([A-Z]\w+)`", owner.__doc__ or ""):
                whole = path.startswith("qcformal.")
                cls = pydoc.locate(path) if whole else getattr(inspect.getmodule(owner), path, None)
                ours = inspect.isclass(cls) and cls.__module__.startswith("qcformal.")
                if ours and cls not in PUBLIC and cls not in seen:
                    seen.add(cls)
                    yield cls
                    yield from results([cls], seen)
