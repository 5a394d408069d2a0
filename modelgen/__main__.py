"""`python -m modelgen` is the `modelgen` command."""

from modelgen.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
