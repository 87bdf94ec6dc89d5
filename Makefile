PYTHON ?= python$(shell cat .python-version)
# TensorFlow 2.15 has wheels for Python 3.9 to 3.11.
INTEROP_PYTHON ?= python3.11
BIN := .venv/bin

.PHONY: install bench demo test test-interop test-pretrained test-wheel

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# TF Serving's protos come without their dependencies, which would add a second TensorFlow.
.venv-interop/installed: tests/interop/requirements.txt
	$(INTEROP_PYTHON) -m venv .venv-interop
	.venv-interop/bin/pip install --quiet --requirement $<
	.venv-interop/bin/pip install --quiet --no-deps tensorflow-serving-api==2.15.1
	touch $@

demo: install
	$(BIN)/pcgan train --dataset channels --minutes 2 --run_dir demo/run
	$(BIN)/pcgan export --model demo/run --export_dir demo/export
	$(BIN)/pcgan sample --model demo/run --points examples/wells.csv --grid 250,250 --out_dir demo/out
	$(BIN)/python examples/sample_export.py demo/export examples/wells.csv demo/from_export.png
	@echo "Pictures: demo/from_export.png, demo/out/realisations.png and demo/out/report.html"

# For instance: make bench BENCH="realisation --snesim score_snesim.py --training_image ti.png"
bench: install
	$(BIN)/python -m benchmarks $(BENCH)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

test-interop: install .venv-interop/installed
	rm -rf build/interop
	PYTHONPATH=tests $(BIN)/python tests/interop/write_exports.py build/interop
	.venv-interop/bin/python tests/interop/check_exports.py build/interop --protos
	$(BIN)/python tests/interop/write_scores.py build/interop/scores.npz
	.venv-interop/bin/python tests/interop/check_scores.py build/interop/scores.npz

# This installs PyTorch and downloads VGG-16, to check LPIPS and DISTS against their makers' code.
test-pretrained: install
	$(BIN)/pip install --quiet --editable '.[perceptual]'
	$(BIN)/pytest --quiet -m pretrained

test-wheel:
	PYTHON=$(PYTHON) bash tests/check_wheel.sh
