PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e

.PHONY: demo test lint benchmark

demo: .venv/core
	$(BIN)/forewarn demo

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/dev
	$(BIN)/python benchmarks/exposure.py
	$(BIN)/python benchmarks/rank.py
	$(BIN)/python benchmarks/actors.py
	$(BIN)/python benchmarks/colocate.py
	$(BIN)/python benchmarks/posts.py
	$(BIN)/python benchmarks/audio.py
	$(BIN)/python benchmarks/service.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,audio,service,studies]'
	touch $@
