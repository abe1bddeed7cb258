PYTHON ?= python3
BIN := .venv/bin
NATIVE := pyproject.toml CMakeLists.txt $(shell find native models -type f)

.PHONY: install demo test test-tools lint

install: .venv/installed

demo: install
	$(BIN)/alight demo

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-tools: .venv/installed-test
	$(BIN)/pip install --quiet --editable '.[train]'
	$(BIN)/pytest tests/test_toolkit.py

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: $(NATIVE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@ .venv/installed
