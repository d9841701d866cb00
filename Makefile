VENV ?= .venv
RUN = $(VENV)/bin/python -m
export VENV

.PHONY: demo test lint picamera aarch64

demo:
	tools/setup.sh all
	$(RUN) edgegaze demo

# Three workers keep two cores busy, since many tests wait for a camera's frames or for a server.
test:
	tools/setup.sh dev
	$(RUN) pytest -n 3 --dist loadfile

lint:
	tools/setup.sh dev
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(VENV)/bin/lint-imports --no-cache
	$(RUN) mypy

# The real picamera2 on libcamera's virtual camera. Needs root on Debian.
picamera:
	tools/setup.sh dev
	tools/picamera/run.sh

# The kernels on emulated Cortex-A53 and A72. Needs root on Debian.
aarch64:
	tools/setup.sh dev
	tools/aarch64/run.sh
