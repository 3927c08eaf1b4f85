PYTHON ?= python3
# A command to run ROS and Gazebo under, such as one that enters a private network namespace.
ISOLATE ?=

# .venv holds its own ROS 2, which must not mix with one that the shell has sourced.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE

# Gazebo from conda-forge. Its physics plugin does not load with an older sqlite.
MAMBA ?= micromamba
GAZEBO = python=3.11 pip gz-sim=10.1 gz-sim-python gz-transport-python gz-msgs-python \
	gz-math-python sdformat-python "sqlite>=3.45"

.PHONY: demo test test-gazebo lint docs bench

demo: .venv/installed
	$(ISOLATE) .venv/bin/amn demo

test: .venv/installed
	$(ISOLATE) .venv/bin/python -m pytest

test-gazebo: .gazebo/installed
	$(ISOLATE) .gazebo/bin/python -m pytest -s test/gazebo

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/python -m amn_control.control.settings.reference_page > docs/parameters.md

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

.gazebo/conda-meta:
	$(MAMBA) create --yes --prefix $(CURDIR)/.gazebo --override-channels --channel conda-forge $(GAZEBO)

# The import turns a broken Gazebo into an error here, where pytest would only skip.
.gazebo/installed: setup.cfg setup.py | .gazebo/conda-meta
	.gazebo/bin/python -m pip install --editable ".[urdf,ros]" pytest
	.gazebo/bin/python -c "import gz.sim"
	touch $@
