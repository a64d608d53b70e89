PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
RUNTIME := .venv/runtime.stamp
DEV := .venv/dev.stamp
CHECKOV := .venv/checkov/bin/checkov
# The longest first, for `make -j`.
SOAKS := soak-drills soak-local soak-workers soak-operator soak-two-nodes
OPERATOR_TESTS := $(wildcard tests/cluster/test_operator_*.py)
PROVE_TESTS := tests/cluster/test_prove.py
WORKER_TESTS := tests/cluster/test_jobs.py
TWO_NODES := tests/cluster/test_two_nodes.py
LOCK := $(BIN)/uv pip compile --quiet --universal --upgrade --python-version $(shell cat .python-version) --no-header --no-annotate pyproject.toml

.PHONY: demo test lint e2e soak $(SOAKS) soak-prove bench lock

demo: $(RUNTIME)
	@$(BIN)/lastcall demo

test: $(DEV)
	$(BIN)/pytest --ignore tests/cluster -m "not soak" --numprocesses 2 --dist loadfile

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

e2e: $(DEV)
	scripts/with-cluster pytest tests/cluster -m "not soak"

# Proofs come last and alone: their copies fill two cores, and a starved drill is inconclusive.
soak:
	$(MAKE) --keep-going $(SOAKS); others=$$?; $(MAKE) soak-prove && exit $$others

soak-drills: $(DEV)
	LAB_GATEWAY_API=$$(command -v go >/dev/null && echo 1) scripts/with-cluster pytest -m soak tests/cluster $(addprefix --ignore=,$(OPERATOR_TESTS) $(PROVE_TESTS) $(WORKER_TESTS) $(TWO_NODES))

soak-local: $(DEV)
	$(BIN)/pytest -m soak --ignore tests/cluster

soak-operator: $(DEV)
	scripts/with-cluster pytest -m soak $(OPERATOR_TESTS)

soak-prove: $(DEV)
	scripts/with-cluster --no-image pytest $(PROVE_TESTS)

soak-two-nodes: $(DEV)
	LAB_NODES=2 LAB_PROXY_MODE=nftables scripts/with-cluster pytest $(TWO_NODES)

soak-workers: $(DEV)
	LASTCALL_TEST_WORKERS_IMAGE=lab.local/workers:e2e scripts/with-cluster pytest -m soak $(WORKER_TESTS)

bench: $(DEV) $(CHECKOV)
	$(BIN)/python -m compileall -q operator
	$(BIN)/python benchmarks/load.py
	CHECKOV=$(CHECKOV) KUBE_LINTER=$$(scripts/go-program kube-linter) $(BIN)/python benchmarks/audit.py
	PATH=$$PATH:$$(command -v kustomize >/dev/null || scripts/lab tools) $(BIN)/python benchmarks/rendering.py
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/reports.py
	$(BIN)/python benchmarks/pod_events.py
	$(BIN)/python benchmarks/jobs.py
	scripts/with-cluster sh -c 'cd benchmarks && python admission.py && python drill.py && python prove.py && python controller.py --keep'

lock: $(DEV)
	$(LOCK) -o requirements/runtime.txt
	$(LOCK) --group dev -c requirements/runtime.txt -o requirements/dev.txt

$(RUNTIME): requirements/runtime.txt pyproject.toml
	@command -v $(PYTHON) >/dev/null || { echo 'Install $(PYTHON), or run make with PYTHON=/its/path.' >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements/runtime.txt -e .
	$(BIN)/python -m compileall -q operator # pip does this for a wheel, but not for -e
	@touch $@

$(CHECKOV):
	$(PYTHON) -m venv .venv/checkov
	.venv/checkov/bin/pip install --quiet checkov==3.4.20

$(DEV): $(RUNTIME) requirements/dev.txt
	$(BIN)/pip install --quiet --no-deps -r requirements/dev.txt
	@touch $@
