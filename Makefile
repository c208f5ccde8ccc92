PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet

.PHONY: demo test lint models accuracy papers bench faults cluster

demo: $(VENV)/.package
	$(BIN)/faceocc demo

test: $(VENV)/.test models
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

models: $(VENV)/.test
	$(BIN)/python -m harness.fetch_models

# These take minutes to an hour. All but `faults` and `cluster` read the research data in ../shared.
accuracy papers bench faults: $(VENV)/.test models
	$(BIN)/python -m benchmarks.$@

cluster: $(VENV)/.test models
	$(BIN)/pytest -m slow tests/service/placement
	$(BIN)/python -m benchmarks.cluster

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/python
	$(PIP) install --editable .
	touch $@

$(VENV)/.test: pyproject.toml | $(BIN)/python
	$(PIP) install --editable '.[cluster,test,lint]'
	touch $@
