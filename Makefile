PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo reference test

demo: .venv/installed-base
	$(BIN)/nerfw demo

reference: .venv/installed-all
	$(BIN)/python docs/reference.py

test: .venv/installed-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2 --dist loadfile

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-all: pyproject.toml constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints-dev.txt -e '.[all,dev]'
	touch $@ .venv/installed-base
