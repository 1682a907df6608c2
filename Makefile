# Each target sets up what it needs, from uv.lock. Without uv on the PATH, one is installed in .tools/.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
RUN := "$(UV)" run --frozen

.PHONY: run test lint format check-install uv

run: uv
	$(RUN) --no-dev gradiator $(ARGS)

# BLAS threads wait for each other by spinning, which is ten times slower when other tests hold the cores.
test: uv
	OPENBLAS_NUM_THREADS=1 $(RUN) pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# As Windows, mypy finds any use of what only Linux, or only Unix, has.
lint: uv
	"$(UV)" lock --check
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) mypy --platform win32 --cache-dir .mypy_cache/win32
	$(RUN) lint-imports

format: uv
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

check-install: uv
	$(RUN) python scripts/check_install.py "$(UV)"

uv:
	@test -x "$(UV)" || { $(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv; }
