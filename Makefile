PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
MODELS := edge/headpose_edge/model/bundled

.PHONY: demo test lint models

demo: $(VENV)/.demo
	$(BIN)/headpose demo

test: $(VENV)/.dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rebuild the bundled models from the data sets in DATA. docs/model-card.md describes them.
TRAIN = $(BIN)/headpose-train train $(DATA)/heads/model-labels.csv \
	$(DATA)/fairface/model-labels.csv $(DATA)/pointing04/model-labels.csv \
	--credit "FairFace: Kärkkäinen and Joo, CC BY 4.0" \
	--credit "Pointing'04: Gourier, Hall and Crowley, 2004"
models: $(VENV)/.dev
	$(TRAIN) --method refined --backgrounds $(DATA)/backgrounds/train \
		--credit "Backgrounds: Open Images, CC BY 2.0" \
		--credit "Clothes: Grigorev's clothing dataset, CC0" \
		--credit "Cab: Augmented Startups, Drowsiness Detection, CC BY 4.0" \
		-o $(MODELS)/default.msgpack
	$(TRAIN) --method mblbp --trees 40 --depth 11 --min-samples 40 --jitter 1.5 --shade \
		-o $(MODELS)/mblbp.msgpack

# A stamp for each extra, so that the demo does not wait for the trainer's packages.
$(VENV)/.demo $(VENV)/.dev: $(VENV)/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
