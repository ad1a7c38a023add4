PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test checker lint old-frameworks

# The examples are faulty on purpose, so findings are not a failure here.
demo: .venv-demo/installed
	.venv-demo/bin/dryfit check --exit-zero examples/faults

test: .venv/installed
	$(MAKE) -j2 --output-sync checker kit-tensorflow lint kit-jax kit-torch

checker: .venv/installed
	$(BIN)/pytest -q -n 2 --ignore tests/kit --require-samples

# Keras chooses its backend once for each process.
kit-%: .venv/installed
	KERAS_BACKEND=$* $(BIN)/pytest -q tests/kit

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv-demo/installed: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install -q -e .
	touch $@

# uv unpacks the frameworks minutes faster than pip, but has to be told where pip finds local wheels.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv
	$(BIN)/uv pip install -q --python .venv $(addprefix --find-links=,$(PIP_FIND_LINKS)) -e ".[dev]"
	touch $@

# Needed only to record new samples on old releases; `make test` replays what is recorded.
PYTHON36 ?= python3.6
PYTHON37 ?= python3.7
DATA_TOOLS := matplotlib pandas pillow scikit-learn
old-frameworks:
	$(PYTHON37) -m venv .frameworks/tf1.15
	.frameworks/tf1.15/bin/pip install -q -U pip
	.frameworks/tf1.15/bin/pip install -q tensorflow==1.15.5 keras==2.3.1 'protobuf<3.21' 'h5py<3' $(DATA_TOOLS)
	$(PYTHON37) -m venv .frameworks/tf2.3
	.frameworks/tf2.3/bin/pip install -q -U pip
	.frameworks/tf2.3/bin/pip install -q tensorflow-cpu==2.3.4 'protobuf<3.21' $(DATA_TOOLS)
	$(PYTHON36) -m venv .frameworks/tf1.0
	.frameworks/tf1.0/bin/pip install -q pip==21.3.1
	.frameworks/tf1.0/bin/pip install -q tensorflow==1.0.1 keras==1.2.2 theano==1.0.5 numpy==1.16.6 protobuf==3.6.1 'h5py<3'
	$(PYTHON) -m venv .frameworks/torchvision
	.frameworks/torchvision/bin/pip install -q torch==2.14.1 torchvision==0.29.1 lightning matplotlib scipy tqdm click typer fire hydra-core easydict timm albumentations \
		transformers torch_geometric torchaudio torchmetrics
