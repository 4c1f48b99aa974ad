"""MkDocs hooks that generate the API reference from the public names."""

import inspect
import re

from mkdocs.structure.files import File
from names import PUBLIC, members, namespaces, public, results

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


def _file(title):
    return f"reference/{re.sub(r'[ .]', '-', title.lower())}.md"


def _entry(path, item, heading, level):
    listed = list(members(item)) if inspect.isclass(item) else []
    if item not in PUBLIC:  # A result's fields. A public class lists them as its parameters.
        listed[:0] = [name for name in inspect.get_annotations(item) if not name.startswith("_")]
    options = f"heading: {heading}, heading_level: {level}, members: {listed}"
    return f"::: {path}\n    options: {{{options}}}\n"


def _pages():
    """Each page's title, with its public names."""
    pages = {title: {} for title in PAGES}
    for space, module in namespaces().items():
        for name, item in public(module).items():
            part = item.__module__.split(".")[1]
            (title,) = [t for t in PAGES if part in PAGES[t]] if space == "qc" else [space]
            pages.setdefault(title, {})[f"{space}.{name}"] = item
    return pages


def on_config(config):
    (section,) = config.nav[-1].values()
    for name, top in (("In qc", True), ("Namespaces", False)):
        section.append({name: [{t: _file(t)} for t in _pages() if (t in PAGES) == top]})


def on_files(files, config):
    links, seen = {}, set()
    for title, names in _pages().items():
        head, body = [f"# {title}\n"], []
        if title not in PAGES:
            bare = "members: [], show_root_heading: false, show_root_toc_entry: false"
            head.append(f"::: {namespaces()[title].__name__}\n    options: {{{bare}}}\n")
        for name, item in sorted(names.items(), key=lambda pair: inspect.isclass(pair[1])):
            path = name.replace("qc", "qcformal", 1)
            if item in links:
                head.append(f"`{name}` is {links[item]}.\n")
            else:
                body.append(_entry(path, item, name, 2))
                links[item] = f"[`{name}`][{path}]"
        if further := list(results(names.values(), seen)):
            body.append("## What these return\n")
            body += [_entry(f"{c.__module__}.{c.__name__}", c, c.__name__, 3) for c in further]
        files.append(File.generated(config, _file(title), content="\n".join(head + body)))
