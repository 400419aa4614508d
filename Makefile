PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install install-minerl-client run test lint

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# READTHEDOCS makes minerl skip building Minecraft.
install-minerl-client: install
	READTHEDOCS=1 $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[minerl]'

run: install
	$(BIN)/forger run $(ARGS)

test: install
	$(BIN)/pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
