PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CONDA ?= micromamba
LEAN_VERSION := $(shell sed 's/.*:v//' proofs/lean/lean-toolchain)
LEAN_PREFIX ?= .lean/$(LEAN_VERSION)
WITH_LEAN := PATH="$(abspath $(LEAN_PREFIX))/bin:$$PATH"

# The jobs below already use both cores.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

VERSION_TESTS := tests/boosted tests/cli tests/compare tests/compatibility \
	$(patsubst %,tests/imported/test_%.py,from_sklearn pitfalls predict_differs understanding) \
	$(filter-out tests/compare/%,$(wildcard tests/*/test_command*.py))

.PHONY: demo test lint docs verify audit proofs findings notebooks wheel lowest newest bench

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py
	@printf '\nOne statement of each paper. `make verify` checks them all.\n'
	$(BIN)/qcformal verify proofs/local_queries proofs/query_complexity \
		--select 'lq.lemma-23*' --select 'qc.theorem-3*'

test: $(VENV)/.dev
	$(BIN)/python -c "import qcformal; qcformal.warm_up()"
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo 'Open build/site/index.html, or for search run $(BIN)/mkdocs serve'

verify: $(VENV)/.base
	$(BIN)/qcformal verify proofs --jobs 2

audit: $(VENV)/.base
	$(BIN)/qcformal verify proofs --jobs 2 --audit

proofs: $(VENV)/.dev $(LEAN_PREFIX)/bin/lake
	$(WITH_LEAN) lake --version
	$(WITH_LEAN) $(BIN)/pytest -q -rP tests/lean

findings: $(VENV)/.base $(LEAN_PREFIX)/bin/lake
	$(WITH_LEAN) $(BIN)/qcformal verify proofs --jobs 2 --report docs/findings.md

# Runs every notebook. With WRITE=--write, it also stores the new outputs.
notebooks: $(VENV)/.dev
	$(BIN)/python -m tests.run_notebooks $(WRITE)

# With FROM=--git, it installs from the repository's URL instead.
wheel: $(VENV)/.dev
	$(BIN)/python -m tests.check_install $(FROM)

# The tests of importers, files and commands, on other versions. Each run starts from nothing, and
# micromamba fetches its Python.
lowest: PYTHON_VERSION = =$(shell $(PYTHON) -m tests.floors --python)
newest: FLOORS_OPTION = --unpinned
lowest newest: PREFIX = $(CURDIR)/build/$@
lowest newest:
	rm -rf "$(PREFIX)"
	micromamba create -q -y -p "$(PREFIX)" --override-channels -c conda-forge python$(PYTHON_VERSION) pip
	$(PYTHON) -m tests.floors $(FLOORS_OPTION) > "$(PREFIX)/requirements.txt"
	"$(PREFIX)/bin/python" -m pip install -q --no-compile -r "$(PREFIX)/requirements.txt" -e ".[test]"
	"$(PREFIX)/bin/python" -V
	"$(PREFIX)/bin/python" -m pip freeze --exclude-editable | xargs
	NUMBA_CACHE_DIR="$(PREFIX)/kernels" "$(PREFIX)/bin/python" -m pytest -q -p no:cacheprovider $(VERSION_TESTS)

# ONLY="oracle games" runs just those.
bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

$(LEAN_PREFIX)/bin/lake:
	@command -v $(CONDA) >/dev/null || { echo "Installing Lean needs $(CONDA); see docs/lean.md" >&2; exit 1; }
	$(CONDA) create -y -q -p "$(abspath $(LEAN_PREFIX))" --override-channels -c conda-forge lean4=$(LEAN_VERSION)

$(BIN)/python:
	$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11) and 'qcformal needs Python 3.11 or later')"
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[dev]"
	touch $@

$(VENV)/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[bench]"
	touch $@
