PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The jobs below already use both cores.
export OMP_NUM_THREADS := 1
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test lint verify findings notebooks wheel bench

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py
	@printf '\nChecking the two papers. The first run also compiles, so allow a few minutes.\n'
	$(BIN)/qcformal verify proofs --jobs 2

test: $(VENV)/.dev
	$(BIN)/python -c "import qcformal; qcformal.warm_up()"
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

verify: $(VENV)/.base
	$(BIN)/qcformal verify proofs --jobs 2

findings: $(VENV)/.base
	$(BIN)/qcformal verify proofs --jobs 2 --report docs/findings.md

# Runs every notebook. With WRITE=--write, it also stores the new outputs.
notebooks: $(VENV)/.dev
	$(BIN)/python -m tests.run_notebooks $(WRITE)

# With FROM=--git, it installs from the repository's URL instead.
wheel: $(VENV)/.dev
	$(BIN)/python -m tests.check_install $(FROM)

# ONLY="oracle games" runs just those.
bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks $(ONLY)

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
	$(BIN)/python -m pip install -q -e ".[sklearn,bench]"
	touch $@
