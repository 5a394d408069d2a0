"""A temporary folder in which tools run side by side, and stop at once on Ctrl-C."""

from __future__ import annotations

import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from pathlib import Path

from modelgen.errors import BuildError
from modelgen.toolchain import host, portability

_KILLED = -9  # the status after SIGKILL
_SHOWN_LINES = 20
_SHOWN_COLUMNS = 200


class ToolError(BuildError):
    """A tool ran and failed. `output` is what it printed."""

    output = ""


class BuildDirectory:
    """Tools get relative file names, so that no character in a user's path can mislead them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._stopped = False

    def write(self, name: str, text: str) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def run(self, command: Sequence[str], purpose: str) -> None:
        with self._lock:
            if self._stopped:
                raise BuildError("The build was stopped.")
            process = self._start(command)
            self._running.add(process)
        output = process.communicate()[0].decode(errors="replace")
        with self._lock:
            self._running.remove(process)
        if process.returncode:
            error = ToolError(_failure(command[0], purpose, process.returncode, output))
            error.output = output
            raise error

    def side_by_side(self, jobs: Sequence[Callable[[], object]]) -> None:
        """Start the jobs in order. The first failure, or Ctrl-C, ends them all."""
        with ThreadPoolExecutor(host.cores()) as pool:
            try:
                for done in as_completed([pool.submit(job) for job in jobs]):
                    done.result()
            except BaseException:
                self.stop()
                raise

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._running:
                with suppress(OSError):
                    portability.kill_tool(process)

    def _start(self, command: Sequence[str]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=os.environ | {"TMPDIR": str(self.folder), "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                **portability.TOOL_OPTIONS,
            )
        except OSError as error:
            raise BuildError(
                f"{command[0]} could not be started ({error.strerror}). "
                "Set CC to a C compiler that works."
            ) from None


@contextmanager
def build_directory() -> Iterator[BuildDirectory]:
    with tempfile.TemporaryDirectory(prefix="modelgen-build-", ignore_cleanup_errors=True) as path:
        directory = BuildDirectory(Path(path))
        try:
            yield directory
        finally:
            directory.stop()


def _failure(tool: str, purpose: str, status: int, output: str) -> str:
    if "No space left" in output or "quota exceeded" in output:
        remedy = f"The disk of {tempfile.gettempdir()} is full: free some space, or set TMPDIR."
    elif status == _KILLED or "Killed" in output or "out of memory" in output:
        remedy = "It was killed, most likely for lack of memory."
    else:
        remedy = "If the C compiler is at fault, set CC to another."
    lines = [line[:_SHOWN_COLUMNS] for line in output.splitlines()]
    first_error = next((i for i, line in enumerate(lines) if "error" in line), 0)
    shown = lines[max(first_error - 2, 0) :][:_SHOWN_LINES]
    return "\n".join([f"{tool} failed to {purpose} (status {status}). {remedy}", *shown])
