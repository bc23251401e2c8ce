# Every target sets up what it needs. PYTHON chooses the interpreter of a new environment.
PYTHON ?= python$(shell cat .python-version)
VENV := .venv
PAPER := .venv-paper
# DVC's stages call `sidelight`, so its environment must come first on PATH.
RUN := PATH="$(CURDIR)/$(VENV)/bin:$$PATH"
RUN_PAPER := PATH="$(CURDIR)/$(PAPER)/bin:$$PATH"
# For `make paper`: the preset, the project's folder, and further options of `sidelight init`.
PRESET ?= deha-paper
DIR ?= paper-run/$(PRESET)
INIT ?=
# For `make bench` and `make results`: the corpora's folder.
DATA ?= ../shared/data
# Which runs to make. By default, those that results/scores.csv lacks.
RUNS ?=
# Which benchmarks to run. docs/performance.md lists them.
PARTS ?=
FLAIR := .venv-flair
OLDEST := .venv-oldest
SITE := import sysconfig; print(sysconfig.get_path('purelib'))

.PHONY: demo test slow-test kills results bench bench-gpu lint install faiss-gpu paper paper-test oldest-test

demo: install
	@# DVC needs a git repository, which a downloaded zip lacks.
	@test -e .git || git init --quiet
	$(RUN) dvc repro
	@$(RUN) sidelight metrics

test: install
	$(RUN) OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadgroup

# With each lower bound in pyproject.toml as a pin.
oldest-test:
	test -d $(OLDEST) || $(PYTHON) -m venv $(OLDEST)
	grep -oE '[a-z][a-z0-9.-]*>=[0-9.]+' pyproject.toml | grep -v ^setuptools | sed 's/>=/==/' > $(OLDEST)/oldest.txt
	$(OLDEST)/bin/python -m pip install --constraint $(OLDEST)/oldest.txt --editable ".[dev]"
	PATH="$(CURDIR)/$(OLDEST)/bin:$$PATH" OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadgroup -m "not paper"

slow-test: install
	$(RUN) OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadgroup -m slow

# `make slow-test` has one such run.
kills: install
	$(RUN) OMP_NUM_THREADS=1 pytest --numprocesses 2 -m slow tests/stages/test_kills.py --killed-runs 25

results: install
	$(RUN) python -m results --data "$(DATA)" $(RUNS)

bench: install $(FLAIR)/.installed
	$(RUN) python -m benchmarks --data "$(DATA)" $(PARTS)

# With the torch and other libraries that PYTHON has. It needs no network, DVC or FAISS.
bench-gpu:
	$(PYTHON) -m pip install --quiet --no-deps --no-build-isolation --upgrade --target bench-work/site .
	PYTHONPATH=bench-work/site $(PYTHON) -P -m pytest -o pythonpath="bench-work/site ." \
		tests/training/test_step.py tests/features/test_extractors.py -k "cuda or host or fast_path"
	cd bench-work/site && PYTHONPATH=../.. $(PYTHON) -m benchmarks.gpu $(PARTS)

# Flair needs transformers 4. It shares the main environment's torch.
$(FLAIR)/.installed: $(VENV)/.installed
	$(VENV)/bin/python -m venv $(FLAIR)
	$(VENV)/bin/python -c "$(SITE)" > "$$($(FLAIR)/bin/python -c "$(SITE)")/main.pth"
	$(FLAIR)/bin/python -m pip install flair==0.15.1 transformers==4.57.6
	touch $@

lint: install
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) pyright

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@

# Both builds install the module `faiss`, so one has to go before the other comes.
faiss-gpu: install
	$(VENV)/bin/python -m pip download --no-deps --dest $(VENV)/faiss --constraint constraints.txt faiss-gpu
	$(VENV)/bin/python -m pip uninstall --yes faiss-cpu faiss-gpu
	$(VENV)/bin/python -m pip install --find-links $(VENV)/faiss --constraint constraints.txt faiss-gpu

paper: $(PAPER)/.installed
	test -f "$(DIR)/params.yaml" || $(RUN_PAPER) sidelight init "$(DIR)" --preset $(PRESET) $(INIT)
	export $(RUN_PAPER) && cd "$(DIR)" && dvc repro && sidelight metrics

paper-test: $(PAPER)/.installed
	$(RUN_PAPER) pytest -m "" tests/features/test_detectron2.py tests/features/test_layers.py

# detectron2 is not on PyPI, so this environment starts from conda-forge.
$(PAPER)/.installed: pyproject.toml constraints-paper.txt
	@command -v micromamba >/dev/null || { echo "Install micromamba: detectron2 comes from conda-forge." >&2; exit 1; }
	test -x $(PAPER)/bin/python || micromamba create --yes --prefix "$(CURDIR)/$(PAPER)" --override-channels --channel conda-forge \
		python=3.12 "detectron2=0.6=cpu*" pytorch=2.10.0 torchvision=0.25.0 "setuptools<82" pip
	$(PAPER)/bin/python -m pip install --constraint constraints-paper.txt --editable . pytest
	touch $@
