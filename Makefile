WANTED := $(shell cat .python-version)
PYTHON ?= python$(WANTED)
INTERPRETER := $(shell tools/find-python '$(PYTHON)')
ifeq ($(INTERPRETER),)
$(error $(PYTHON) was not found: get Python $(WANTED) with `uv python install $(WANTED)` or `pyenv install $(WANTED)`, \
	or name one from 3.10 to $(WANTED), as in `make PYTHON=python3`)
endif
VERSION := $(shell '$(INTERPRETER)' -c 'import sysconfig; print(sysconfig.get_python_version())')

BIN := .venv/bin
# Its name holds the version, so a .venv that another Python made is made anew.
PIP := $(BIN)/pip$(VERSION)
NATIVE := pyproject.toml CMakeLists.txt $(shell find native models -type f)

.PHONY: install demo test test-sitl test-tools lint

install: .venv/installed

demo: install
	$(BIN)/alight demo

test: .venv/installed-test
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The simulators listen on every interface, so they get a network of their own, with only loopback in it.
# Root needs no mapping, and without one keeps the real-time priorities that PX4 wants on a busy machine.
test-sitl: .venv/installed-test
	$(if $(ALIGHT_ARDUCOPTER)$(ALIGHT_PX4),,$(error name a simulator in ALIGHT_ARDUCOPTER or ALIGHT_PX4))
	unshare $(if $(filter 0,$(shell id -u)),,--map-root-user) --net \
		sh -c 'ip link set lo up && $(BIN)/pytest --verbose tests/test_sitl.py -k "$(CASES)"'

test-tools: .venv/installed-test
	$(PIP) install --quiet --editable '.[train]'
	$(BIN)/pytest tests/test_toolkit.py

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(PIP):
	'$(INTERPRETER)' -m venv --clear .venv

.venv/installed: $(NATIVE) $(PIP)
	$(PIP) install --quiet --editable .
	touch $@

.venv/installed-test: $(NATIVE) $(PIP)
	$(PIP) install --quiet --editable '.[test]'
	touch $@ .venv/installed
