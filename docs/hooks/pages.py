"""MkDocs hooks that show pages, which are written for a git host, the same way on the site."""

import html
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert

log = logging.getLogger("mkdocs.hooks")


def on_page_markdown(markdown, page, **_):
    """The site holds docs/ alone, so a link to another file of the repository becomes its path."""

    def named(link):
        if not (Path(page.file.abs_src_path).parents[1] / link["path"]).exists():
            log.warning(f"{page.file.src_uri} links to {link['path']}, which does not exist")
        path = f"`{link['path']}`"
        return path if link["text"].strip("`") in link["path"] else f"{link['text']} ({path})"

    return re.sub(r"\[(?P<text>[^\[\]]*)\]\(\.\./(?P<path>[^)#]*)[^)]*\)", named, markdown)


def on_page_content(content, **_):
    """Set mathematics as MathML, which needs no script, and unescape bars in a table's code."""

    def mathml(found):
        latex = html.unescape(found[2].strip()[2:-2])
        return convert(latex, display="block" if found[1] == "div" else "inline")

    content = re.sub(r'(?s)<(span|div) class="arithmatex">(.*?)</\1>', mathml, content)
    return re.sub(r"(?s)<td.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), content)
