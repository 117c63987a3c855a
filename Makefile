PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/.installed
	@.venv-demo/bin/spike-hooks demo

test: .venv/.installed
	.venv/bin/python -m pytest -n auto --dist worksteal

lint: .venv/.installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy --strict
	.venv/bin/lint-imports

.venv-demo/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	@touch $@

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable '.[test,lint]'
	@touch $@
