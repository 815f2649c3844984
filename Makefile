PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-cluster peers

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@echo 'Installing into .venv. The first time takes a few minutes.'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python -m trainables.study --dataset demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest

# Linux, as root, with sshd, ssh, rsync, tmux, curl and iproute2.
test-cluster: install
	unshare --net --pid --fork --kill-child --mount-proc $(BIN)/python -m pytest tests/cluster/test_ray_up.py

# AutoGluon, for python -m benchmarks --only scores.
peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers/requirements.txt
