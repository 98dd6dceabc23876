PYTHON ?= python3
BIN := .venv/bin
# Each of the two processes has its own servers and data folder.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n 2 --dist worksteal

.PHONY: run setup test test-all lint browser

run: .venv/installed
	@exec $(BIN)/python manage.py up $(if $(PORT),--port $(PORT))

setup: .venv/installed-dev browser

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint browser
	$(PYTEST)

test-all: lint browser
	$(PYTEST) -m ""

# The tests drive the chromium on PATH, or else the one that Playwright downloads.
browser: .venv/installed-dev
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt
	@touch $@

.venv/installed-dev: requirements.txt requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install -r requirements-dev.txt
	@touch $@ .venv/installed
