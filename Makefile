PYTHON ?= python$(shell cat .python-version)
PEERS_PYTHON ?= python3.13
BIN := .venv/bin

.PHONY: install demo test test-gpu test-cluster peers

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt .python-version
	@echo 'Installing into .venv. The first time takes a few minutes.'
	$(BIN)/python --version 2>&1 | grep -qxF "$$($(PYTHON) --version)" || $(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python -m trainables.study --dataset demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest

# Offline, on a machine with a CUDA card.
test-gpu: install
	$(BIN)/python -c 'import sys, torch; torch.cuda.is_available() or sys.exit("torch finds no GPU")'
	$(BIN)/python -m pytest -m gpu

# Linux, as root, with sshd, ssh, rsync, tmux, curl and iproute2.
test-cluster: install
	unshare --net --pid --fork --kill-child --mount-proc $(BIN)/python -m pytest tests/cluster/test_ray_up.py

# AutoGluon, for python -m benchmarks --only scores. It has no build for Python 3.14.
peers:
	$(PEERS_PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers/requirements.txt
