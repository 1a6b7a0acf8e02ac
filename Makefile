BIN := .venv/bin
UV := .uv/bin/uv

.PHONY: book test install lint format readme benchmark

book: install
	$(BIN)/ynat build $(ARGS)

test: install
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

install: .venv/.installed

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python tools/lint_notebooks.py
	$(BIN)/mypy

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .
	$(BIN)/python tools/lint_notebooks.py --fix

readme: install
	$(BIN)/ynat build --data paper
	$(BIN)/python tools/readme.py

benchmark: install $(UV)
	$(BIN)/python benchmarks/run.py $(ARGS)

$(UV):
	$(or $(PYTHON),python3) -m venv .uv
	.uv/bin/pip install --quiet "uv>=0.9"

.venv/.installed: pyproject.toml uv.lock .python-version | $(UV)
	$(UV) sync --locked $(if $(PYTHON),--python $(PYTHON))
	touch $@
