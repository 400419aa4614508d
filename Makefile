PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_FLAGS ?= --quiet
RESULTS ?= runs/docker
IS_SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
export WEIGHTS RESULTS

.PHONY: install install-luanti install-minerl install-minerl-client run test lint bench figures pretrained install-test docker-eval docker-test

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c '$(IS_SUPPORTED)' || \
	  { echo "forger needs Python 3.11 to 3.13, and $(PYTHON) isn't. Name one, as in: make install PYTHON=python3.12"; exit 1; }
	@$(BIN)/python -c '$(IS_SUPPORTED)' 2>/dev/null || rm -f $(BIN)/python*  # or venv would keep the wrong one
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install $(PIP_FLAGS) --constraint constraints.txt --editable '.[dev]'
	touch $@

AS_ROOT := $(shell [ "$$(id -u)" = 0 ] || echo sudo)

install-luanti: install
	$(AS_ROOT) docker/install-luanti.sh

# Patches minerl's source package, and builds Minecraft.
install-minerl: install
	$(BIN)/python -m forger.worlds.minerl.install --constraint constraints.txt

# READTHEDOCS makes minerl skip building Minecraft.
install-minerl-client: install
	READTHEDOCS=1 $(BIN)/python -m pip install $(PIP_FLAGS) --constraint constraints.txt --editable '.[minerl]'

run: install
	$(BIN)/forger run $(ARGS)

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/hadolint docker/Dockerfile

# The peers need another Gymnasium than ours, and PyTorch.
.venv-peers/.installed: benchmarks/peers.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers.txt
	touch $@

bench: install .venv-peers/.installed
	$(BIN)/python benchmarks/speed.py .venv-peers/bin/python runs/bench.json $(ARGS)

figures: install
	$(BIN)/python benchmarks/figures.py $(ARGS)

# Replaces the agent that ships as weights=crafter-pretrained. Its figures must then be measured again.
pretrained: install
	$(BIN)/forger run recipe=diamond run_dir=runs/pretrained
	rm -rf pretrain/weights/crafter-pretrained
	cp -R runs/pretrained/weights pretrain/weights/crafter-pretrained

install-test:
	tests/install.sh $(PYTHON)

docker-eval:
	docker/evaluate.sh "$$WEIGHTS" "$$RESULTS" $(ARGS)

docker-test: install
	FORGER=$(BIN)/forger docker/test.sh
