PYTHON ?= python3
DATA ?= $(or $(PREPLINE_DATA),../shared/data)
BIN := .venv/bin
TOOLS := .venv/tools
HEAVY := .venv/heavy

.PHONY: demo test test-heavy lint examples docs site bench

demo: .venv/core
	$(BIN)/python examples/demo.py build/demo

test: $(TOOLS)
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not heavy"

test-heavy: $(HEAVY)
	$(BIN)/pytest -q -n 2 --dist loadfile -m heavy

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

examples: $(HEAVY)
	set -e; for name in ames bank onnx_model reviews flowers flights insurance backtest history; do $(BIN)/python examples/$$name.py $(DATA); done

docs: $(TOOLS)
	$(BIN)/python -m tools.reference

site: $(TOOLS)
	$(BIN)/pip install -q --group site
	$(BIN)/mkdocs build -q --strict

bench: $(HEAVY)
	$(BIN)/pip install -q --group bench
	$(BIN)/python -m benchmarks.standard
	$(BIN)/python -m benchmarks.history
	$(BIN)/python -m benchmarks.predictions

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/pip install -q -e .
	touch $@

$(TOOLS): .venv/core
	$(BIN)/pip install -q -e ".[onnx,embed,duckdb,stats]" --group test
	touch $@

$(HEAVY): $(TOOLS)
	$(BIN)/pip install -q -e ".[neural,spark]" --group heavy
	touch $@
