# Needs only Python 3.11 to 3.13. Everything that it fetches stays in this folder.

UV := $(shell command -v uv 2>/dev/null || echo .tools/uv/bin/uv)
BIN := .venv/bin
JOBS ?= auto
QUICK := -q -n $(JOBS) --dist loadfile -m "not services and not slow"

# Container images often set this, and then every process that a test starts compiles for seconds.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-newest test-all test-services lint bench tools

demo: $(UV)
	$(UV) run --frozen --no-dev --extra all querybeat demo

# Side by side: mypy uses one core, and a first run of it is long.
test: tools
	$(MAKE) --no-print-directory --jobs=2 --old-file=tools lint test-quick

test-quick: tools
	$(BIN)/pytest $(QUICK)

# The quick tests again, on the newest Python that the package claims.
test-newest: tools
	$(BIN)/python -m tests.support.install newest_python
	UV_PROJECT_ENVIRONMENT=.services/newest-venv \
	$(UV) run --frozen --quiet --python .services/newest-python/bin/python pytest $(QUICK)

test-all: test test-newest test-services

test-services: tools
	$(BIN)/python -m tests.support.install
	$(BIN)/pytest -q -n $(JOBS) --dist loadfile -m "services or slow"

lint: tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: tools
	$(BIN)/python -m bench $(ONLY)

# qds-sdk, which the tests drive, does not run on Python 3.13.
tools: $(UV)
	$(UV) sync --frozen --quiet --python ">=3.11,<3.13"

.tools/uv/bin/uv:
	python3 -m venv .tools/uv
	.tools/uv/bin/pip install --quiet --disable-pip-version-check uv
