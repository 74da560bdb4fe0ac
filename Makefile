PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PORT ?= 8000
INSTALL ?= $(BIN)/python -m pip install

# The tests start hundreds of commands, which are twice as slow without cached bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint benchmarks requirements

demo: $(VENV)/.installed
	$(BIN)/evalplatform serve --demo --port $(PORT)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	EVALPLATFORM_DATA_DIR=$(VENV)/data $(BIN)/mypy

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

# Needs uv. Its lock file stays out of git, because it records the package index's address.
EXPORT := uv export --quiet --no-hashes --no-emit-project --no-annotate --no-header
requirements:
	$(EXPORT) --output-file requirements.txt
	$(EXPORT) --output-file requirements-dev.txt --extra dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --requirement requirements.txt --editable .
	touch $@

$(VENV)/.installed-dev: requirements-dev.txt pyproject.toml | $(BIN)/python
	$(INSTALL) --quiet --requirement requirements-dev.txt --editable .
	touch $@ $(VENV)/.installed
