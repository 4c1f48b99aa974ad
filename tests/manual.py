"""Run the Python blocks of a page of the manual, also as a script where pytest is absent."""

import doctest
import re
import sys
from pathlib import Path


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def run_python(page):
    names = {"__name__": "manual"}
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for block in blocks(page, "python"):
        if block.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
            assert not runner.run(test, clear_globs=False).failed
            names = test.globs
        else:
            exec(compile(block, page.name, "exec"), names)


if __name__ == "__main__":
    run_python(Path(sys.argv[1]))
