# Every target does its own set-up, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# For image, bundle and rehearse. FLAGS goes to `speechboard bundle`, such as FLAGS='--reference dev=PATH'.
CHALLENGE ?= asr
TARGET ?= $(if $(filter betrac-%,$(CHALLENGE)),notes,asr)
IMAGE ?= speechboard-$(TARGET):0.3.0
ENGINE ?= docker
BUNDLE ?= out/bundle.zip
PHASE ?= dev
EXAMPLE := out/rehearsal/example/$(PHASE)/submission
SUBMISSION ?= $(EXAMPLE)

.PHONY: demo test lint bench image bundle rehearse examples wheels

$(VENV)/.base: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable '.[notes,judge,hub,dev]'
	touch $@

demo: $(VENV)/.base
	$(BIN)/speechboard demo --output out/demo

# The tests download nothing, so the libraries that bundles carry are fetched first.
wheels: $(VENV)/.base
	SPEECHBOARD_CACHE=.cache $(BIN)/python scripts/wheels.py fetch

test: $(VENV)/.dev wheels
	$(BIN)/python -m pytest --numprocesses 2

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# MODEL is a spaCy model's folder. ONLY names benchmarks, such as ONLY='asr limits'.
bench: $(VENV)/.dev
	$(BIN)/python -m pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY) $(if $(MODEL),--model '$(MODEL)')

# Workers are x86-64, whatever this machine is.
image:
	$(ENGINE) build --platform linux/amd64 --target $(TARGET) --tag '$(IMAGE)' $(BUILD_FLAGS) .

bundle: $(VENV)/.base
	$(BIN)/speechboard bundle '$(CHALLENGE)' $(if $(filter-out file,$(origin IMAGE)),--image '$(IMAGE)') $(FLAGS) --output '$(BUNDLE)'

rehearse: bundle
ifeq ($(SUBMISSION),$(EXAMPLE))
	$(BIN)/speechboard demo '$(CHALLENGE)' $(if $(filter notes,$(TARGET)),--ner-model none) --output out/rehearsal > /dev/null
endif
	$(BIN)/speechboard dry-run '$(BUNDLE)' '$(SUBMISSION)' --phase $(PHASE) --engine $(ENGINE) --output out/rehearsal/worker

examples: $(VENV)/.base
	$(BIN)/python scripts/renew_examples.py
