"""MkDocs hooks that generate the API reference from the public names."""

import inspect
import pydoc
import re

from mkdocs.structure.files import File

import qcformal as qc

# A name goes to the first page that lists a prefix of its module. One with no page fails the build.
PAGES = {
    "Queries": ("oracles", "engine", "certificates", "symbolic"),
    "Models": ("models", "importers"),
    "Perturbation sets and distributions": ("geometry",),
    "Audits": ("audit",),
    "Risks and dimensions": ("measures", "classes"),
    "Learning": ("learning",),
    "Attack games": ("games",),
    "Files": ("io",),
    "Results and errors": ("core",),
}


def namespaces():
    return {name: part for name in qc.__all__ if inspect.ismodule(part := getattr(qc, name))}


def public(module):
    return {name: item for name in module.__all__ if callable(item := getattr(module, name))}


def methods(cls):
    """The functions behind the public methods and properties that a class defines itself."""
    for name, member in vars(cls).items():
        for part in ("fget", "func", "__func__"):
            member = getattr(member, part, member)
        if not name.startswith("_") and inspect.isfunction(member):
            yield member


def returned(items, seen):
    """The package's classes that `items` return, and those that a result holds or returns."""
    for item in items:
        for function in methods(item) if inspect.isclass(item) else [inspect.unwrap(item)]:
            if "Returns\n" in (function.__doc__ or "") or not inspect.isclass(item):
                yield from _named(function.__annotations__.get("return"), function, seen)
        if inspect.isclass(item):
            for name, annotation in inspect.get_annotations(item).items():
                if not name.startswith("_"):
                    yield from _named(annotation, item, seen)


def _named(annotation, owner, seen):
    text = inspect.formatannotation(annotation)
    for path in re.findall(r"[\w.]+", text):
        if path.startswith("qcformal."):
            cls = pydoc.locate(path)
        else:
            cls = getattr(inspect.getmodule(owner), path, None)
        if inspect.isclass(cls) and cls.__module__.startswith("qcformal.") and cls not in seen:
            seen.add(cls)
            yield cls
            yield from returned([cls], seen)


def pages():
    """Each page's title, with its public names and the further classes that they return."""
    top = {title: {} for title in PAGES}
    for name, item in public(qc).items():
        (title,) = (t for t, parts in PAGES.items() if item.__module__.split(".")[1] in parts)
        top[title][f"qcformal.{name}"] = item
    parts = {
        f"qc.{space}": {f"qcformal.{space}.{name}": item for name, item in public(module).items()}
        for space, module in namespaces().items()
    }
    seen = {item for names in (top | parts).values() for item in names.values()}
    for title, names in (top | parts).items():
        yield title, names, list(returned(names.values(), seen))


def _file(title):
    return f"reference/{re.sub(r'[ .]', '-', title.lower())}.md"


def _entry(path, heading, level):
    return f"::: {path}\n    options: {{heading: {heading}, heading_level: {level}}}\n"


def on_config(config):
    (section,) = config.nav[-1].values()
    section.append({"In qc": [{title: _file(title)} for title in PAGES]})
    section.append({"Namespaces": [{f"qc.{name}": _file(f"qc.{name}")} for name in namespaces()]})


def on_files(files, config):
    shown = {}
    for title, names, results in pages():
        lines = [f"# {title}\n"]
        if title not in PAGES:
            lines.append(inspect.getdoc(getattr(qc, title.removeprefix("qc."))) + "\n")
        for path, item in sorted(names.items(), key=lambda pair: inspect.isclass(pair[1])):
            short = path.replace("qcformal", "qc", 1)
            if item in shown:
                lines.insert(2, f"`{short}` is {shown[item]}.\n")
            else:
                lines.append(_entry(path, short, 2))
                shown[item] = f"[`{short}`][{path}]"
        if results:
            lines.append("## What these return\n")
            lines += [_entry(f"{c.__module__}.{c.__name__}", c.__name__, 3) for c in results]
        files.append(File.generated(config, _file(title), content="\n".join(lines)))
