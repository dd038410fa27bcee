PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PLUGINS := -e plugins/cpu -e 'plugins_opencl[pocl]' -e plugins_xpu -e plugins/optim -e plugins/native -e plugins/openvino -e 'plugins/mpi[mpich]'
PROJECTS := $(wildcard pyproject.toml plugins/*/pyproject.toml plugins_*/pyproject.toml)

.PHONY: demo demo-ocr clients test oclgrind drivers arm windows gpu-report lint docs

# make demo MODEL=folder runs a model of yours.
demo: $(VENV)/installed
	@$(BIN)/python examples/demo.py $(if $(MODEL),"$$MODEL")

# An unmodified client of paddle.inference reads a page. make demo-ocr IMAGE=file reads one of yours.
demo-ocr: $(VENV)/installed-dev
	@PYTHONPATH="$$($(BIN)/python scripts/ocr_models.py --client)" \
		$(BIN)/oarlock exec examples/read_page.py $(if $(IMAGE),"$$IMAGE")

# PaddleOCR, PaddleX, RapidOCR and LAC, unmodified and with no Paddle. It downloads about 1 GB.
clients: $(VENV)/installed-dev
	$(BIN)/python scripts/clients/run.py $(ONLY)

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Races and stray accesses in the OpenCL kernels. It needs Oclgrind, which Debian has.
oclgrind: $(VENV)/installed
	$(BIN)/python scripts/check_oclgrind.py

# Conformance and the OCR models on other vendors' OpenCL drivers. make drivers ONLY=intel picks one.
drivers: $(VENV)/installed
	$(BIN)/python scripts/platforms/drivers.py $(ONLY)

# The cpu device on aarch64, under qemu-user.
arm: $(VENV)/installed
	$(BIN)/python scripts/platforms/arm.py

# The README's examples on Windows, under Wine.
windows: $(VENV)/installed
	$(BIN)/python scripts/platforms/windows.py

# How the OpenCL kernels would fill a GPU. It needs clang-19 and libclc-19. MODELS="folder ..." picks others.
gpu-report: $(VENV)/installed
	$(BIN)/python benchmarks/gpu_report.py $(MODELS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=plugins/onnx $(BIN)/lint-imports

docs: $(VENV)/installed
	$(BIN)/python scripts/op_families.py
	$(BIN)/python scripts/op_table.py
	$(BIN)/python scripts/op_stubs.py

# Debian ships Python without ensurepip; its own pip can then fill a bare environment.
$(BIN)/pip:
	$(PYTHON) -m venv $(VENV) >/dev/null 2>&1 || \
		{ $(PYTHON) -m venv --without-pip $(VENV) && $(PYTHON) -m pip --python $(BIN)/python install --quiet pip; }

$(VENV)/installed: $(PROJECTS) | $(BIN)/pip
	$(BIN)/pip install --quiet -e . $(PLUGINS)
	@touch $@

$(VENV)/installed-dev: $(PROJECTS) | $(BIN)/pip
	$(BIN)/pip install --quiet -e '.[dev]' $(PLUGINS)
	@touch $@ $(VENV)/installed
