# Every target makes the environment that it needs; only Python 3.11+ and make are required.
PYTHON ?= python3
UV := .tools/bin/uv
# Without bytecode compiled ahead, every new process would compile the libraries again.
RUN := $(UV) run --frozen --compile-bytecode --python $(PYTHON)

.PHONY: serve demo test lint docs bench

serve: $(UV)
	$(RUN) --no-dev stepwatch serve $(ARGS)

demo: $(UV)
	$(RUN) --no-dev stepwatch demo $(ARGS)

test: $(UV)
	$(RUN) pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(UV)
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

docs: $(UV)
	$(RUN) python -m tests.support.reference

bench: $(UV)
	$(RUN) python -m tests.benchmarks $(ARGS)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv
