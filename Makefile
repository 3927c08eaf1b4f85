PYTHON ?= python3
# A command to run ROS and Gazebo under, such as one that enters a private network namespace.
ISOLATE ?=

# .venv holds its own ROS 2, which must not mix with one that the shell has sourced.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE

.PHONY: demo test lint bench

demo: .venv/installed
	$(ISOLATE) .venv/bin/amn demo

test: .venv/installed
	$(ISOLATE) .venv/bin/python -m pytest

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# One thread, and OpenBLAS free to choose its fastest kernel, so that the peers run at their best.
bench: .venv/installed
	@status=0; for script in benchmarks/[!_]*.py; do \
		echo "== $$script"; \
		$(ISOLATE) env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
			OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1 \
			.venv/bin/python $$script || status=1; \
	done; exit $$status

.venv/installed: setup.cfg setup.py
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --editable ".[dev]"
	touch $@
