"""Time modelgen beside its peers, and print a Markdown table.

The exit status is 0 even if a target is missed, and 1 if a benchmark fails or gets a wrong answer.
"""

import argparse
import os
import sys
import time
import traceback

from benchmarks import machine, rows, table


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="name", help=f"all by default: {', '.join(rows.BENCHMARKS)}"
    )
    parser.add_argument("--quick", action="store_true", help="less work and fewer repeats")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in rows.BENCHMARKS]:
        parser.error(f"no benchmark is named {unknown[0]!r}. Try {', '.join(rows.BENCHMARKS)}.")

    # Before NumPy loads: idle BLAS threads spin, and would count as CPU time.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    print(machine.describe(), table.LEGEND, table.HEADER, sep="\n\n", flush=True)
    started = time.perf_counter()
    missed, failed = [], []
    for name in options.names or rows.BENCHMARKS:
        try:
            for row in rows.run(name, options.quick):
                print(table.line(name, row), flush=True)
                if row.met is False:
                    missed.append(f"{name} ({row.peer or row.work})")
        except Exception:
            traceback.print_exc()
            failed.append(name)

    print(f"\nThis took {time.perf_counter() - started:.0f} s.")
    if options.quick:
        print("The targets are set for the full work, and --quick does less.")
    if missed:
        print(f"Targets MISSED: {'; '.join(missed)}.")
    if failed:
        print(f"FAILED, with the error above: {', '.join(failed)}.")
    if not missed and not failed:
        print("No target was missed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
