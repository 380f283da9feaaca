PYTHON ?= python3
IMAGE ?= rlrepro
# Arguments for `dvc repro` or nox, as in `make repro ARGS=-P` or `make test ARGS="-s mypy"`.
ARGS ?=
# GPUS=all hands the host's GPUs to the container, and has `make install` take torch with CUDA.
GPUS ?=

# DVC's stages call `python`, which must be the one in .venv.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

COMPILE = uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
	--custom-compile-command "make lock"

# `wandb login --host` keeps the server's address here.
WANDB_SETTINGS = $(wildcard $(or $(WANDB_CONFIG_DIR),$(HOME)/.config/wandb)/settings)

.PHONY: help install test repro refresh lock docker-repro cuda

help:
	@echo "make install       create .venv from the lock"
	@echo "make repro         train, evaluate and report whatever is out of date"
	@echo "make refresh       after an edit to rlrepro: certify it, and update locks and reports"
	@echo "make test          ruff, mypy, import-linter, hadolint and pytest"
	@echo "make lock          bring requirements/ in line with pyproject.toml"
	@echo "make docker-repro  the same as repro, inside the pinned container"

install: .venv/installed

.venv/installed: pyproject.toml requirements/constraints.txt $(if $(GPUS),cuda)
	$(PYTHON) tools/install.py $(if $(GPUS),--cuda)
	touch $@

test: install
	.venv/bin/nox $(ARGS)

repro: install
	.venv/bin/dvc repro $(ARGS)
	@.venv/bin/rlrepro add

# ARGS may name pipelines or experiments.
refresh: install
	.venv/bin/nox --session refresh -- $(ARGS)

# uv keeps the pins that its output file already has. ARGS="--upgrade-package NAME" moves one.
lock:
	env $(COMPILE) --generate-hashes --output-file requirements/lock.txt $(ARGS)
	cp requirements/lock.txt requirements/constraints.txt
	env $(COMPILE) --no-annotate --output-file requirements/constraints.txt

docker-repro:
	docker build --platform linux/amd64 --tag $(IMAGE) .
	docker run --rm --init --platform linux/amd64 $(if $(GPUS),--gpus $(GPUS)) \
		--user "$$(id -u):$$(id -g)" --volume "$(CURDIR):/project" \
		--env RLREPRO_IMAGE="$$(docker image inspect --format '{{.Id}}' $(IMAGE))" \
		$$(docker run --rm --platform linux/amd64 --user "$$(id -u):$$(id -g)" \
			$(if $(WANDB_SETTINGS),--volume "$(WANDB_SETTINGS):/tmp/.config/wandb/settings:ro") \
			--env WANDB_BASE_URL --volume "$(CURDIR):/project" $(IMAGE) rlrepro secrets \
			| sed 's/^/--env /') \
		$(IMAGE) dvc repro $(ARGS)
