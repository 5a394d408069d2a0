# `make demo`, `make test`, `make docs` and `make bench` need only Python 3.11+, make and a
# C compiler.
PYTHON ?= python3

RUNTIME := $(wildcard $(addprefix modelgen/runtime/,*.pyx *.px[di] csrc/*.h csrc/*/*.[ch]))
COMPILED := setup.py modelgen/toolchain/shim.pyx $(RUNTIME)
LISTED = $(shell $(PYTHON) -c 'import shlex, tomllib; \
	print(shlex.join(tomllib.load(open("pyproject.toml", "rb"))$(1)))')
EXTRA = $(call LISTED,["project"]["optional-dependencies"]["$(1)"])
# Only a small part of what is installed gets imported, and Python compiles that part by itself.
export PYTHONDONTWRITEBYTECODE =
EXTRAS_test = $(call EXTRA,dev)
EXTRAS_bench = $(call EXTRA,bench)

.PHONY: demo test docs bench clean
.PRECIOUS: .venv-%/installed

demo: .venv-demo/installed
	.venv-demo/bin/modelgen build models/jack_box.py
	.venv-demo/bin/modelgen run generated/jack_box --t-end 10 \
		--plot build/jack_box.png --animate build/jack_box.html

test: .venv-test/installed
	.venv-test/bin/python -m pytest -n 2 -m "not slow" $(ARGS)

# A broken link or anchor is a warning, and so an error. Only a fresh build sees them all.
docs: .venv-docs/installed
	rm -rf build/site
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site

bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks $(ARGS)

# An editable install builds the runtime in place, with the environment's own Cython, while the
# other packages arrive. The peers of `bench` would take an age to build, so only wheels are taken.
INSTALL = $(@D)/bin/python -m pip install --quiet --only-binary :all: --no-compile
.venv-%/installed: pyproject.toml $(COMPILED)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo 'modelgen needs Python 3.11 or newer. Try: make PYTHON=python3.11'; exit 1; }
	test -x .venv-$*/bin/pip || $(PYTHON) -m venv .venv-$*
	$(INSTALL) $(call LISTED,["build-system"]["requires"]) $(EXTRAS_$*)
	$(INSTALL) $(call LISTED,["project"]["dependencies"]) & \
		$(INSTALL) --no-deps --no-build-isolation --editable . ; built=$$?; wait $$! && exit $$built
	touch $@

# The site only reads the docstrings, so it does without the runtime and most dependencies.
.venv-docs/installed: pyproject.toml
	test -x .venv-docs/bin/pip || $(PYTHON) -m venv .venv-docs
	$(INSTALL) $(call EXTRA,docs)
	touch $@

clean:
	rm -rf .venv-demo .venv-test .venv-docs .venv-bench build dist modelgen.egg-info
	rm -f modelgen/runtime/_native.*.so modelgen/toolchain/shim.c
