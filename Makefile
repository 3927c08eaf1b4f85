# A version, which uv finds or downloads, or the path of an interpreter.
PYTHON = $(file < .python-version)
NEWEST_PYTHON = 3.15
JAZZY_PYTHON = 3.12
# A command to run ROS and Gazebo under, such as one that enters a private network namespace.
ISOLATE ?=

# .venv holds its own ROS 2, which must not mix with one that the shell has sourced.
unexport PYTHONPATH LD_LIBRARY_PATH AMENT_PREFIX_PATH RMW_IMPLEMENTATION _ROS_WHEELS_BOOTSTRAP_COMPLETE

UV = .envs/uv/bin/uv
MANIFESTS = setup.cfg setup.py .python-version

# Ubuntu 24.04's libraries, under the ROS 2 release that it runs.
JAZZY = "numpy==1.26.*" "scipy==1.11.*" \
	ros-jazzy-common-interfaces ros-jazzy-rclpy ros-jazzy-rmw-fastrtps-cpp

# Gazebo from conda-forge. Its transport has bindings for Python 3.11 only, and its physics plugin
# does not load with an older sqlite.
MAMBA ?= micromamba
GAZEBO = python=3.11 gz-sim=10.1 gz-sim-python gz-transport-python gz-msgs-python \
	gz-math-python sdformat-python "sqlite>=3.45"

.PHONY: demo test test-newest test-jazzy test-gazebo lint docs bench

demo: .venv/installed
	$(ISOLATE) .venv/bin/amn demo

test: .venv/installed
	$(ISOLATE) .venv/bin/python -m pytest

test-newest: .envs/newest/installed
	$(ISOLATE) .envs/newest/bin/python -m pytest --without-ros-or-urdf --ignore test/cli/test_init.py

test-jazzy: .envs/jazzy/installed
	$(ISOLATE) .envs/jazzy/bin/python -m pytest test/ros/test_closed_loop.py test/rules test/learning

test-gazebo: .venv/installed | .gazebo/conda-meta
	$(ISOLATE) .venv/bin/python -m pytest -s test/gazebo --gazebo-python=.gazebo/bin/python

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

docs: .venv/installed
	.venv/bin/python -m amn_control.control.settings.reference_page > docs/parameters.md

# One thread, and OpenBLAS free to choose its fastest kernel, so that the peers run at their best.
bench: .venv/peers
	@status=0; for script in benchmarks/[!_]*.py; do \
		echo "== $$script"; \
		$(ISOLATE) env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE \
			OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 NUMBA_NUM_THREADS=1 \
			.venv/bin/python $$script || status=1; \
	done; exit $$status

$(UV):
	python3 -m venv .envs/uv
	.envs/uv/bin/python -m pip install --quiet uv

# $(call environment,PYTHON,EXTRAS,OTHER PACKAGES) makes the target's folder afresh.
define environment
	$(UV) venv --clear --seed --python $(1) $(@D)
	$(UV) pip install --python $(@D) --editable ".[$(2)]" $(3)
	touch $@
endef

.venv/installed: $(MANIFESTS) | $(UV)
	$(call environment,$(PYTHON),dev)

.envs/newest/installed: $(MANIFESTS) | $(UV)
	$(call environment,$(NEWEST_PYTHON),test)

.envs/jazzy/installed: $(MANIFESTS) | $(UV)
	$(call environment,$(JAZZY_PYTHON),test,pin xacro $(JAZZY))

.venv/peers: .venv/installed | $(UV)
	$(UV) pip install --python .venv --editable ".[bench]"
	touch $@

.gazebo/conda-meta:
	$(MAMBA) create --yes --prefix $(CURDIR)/.gazebo --override-channels --channel conda-forge $(GAZEBO)
