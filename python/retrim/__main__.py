"""The `retrim` command."""

import os
import signal
import sys

from . import _native


def itself() -> list[str]:
    """The words that start this very package's command in a new process, wherever it was imported from."""
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    code = f"import sys; sys.path.insert(0, {folder!r}); from retrim.__main__ import main; sys.exit(main())"
    return [sys.executable, "-S", "-c", code]


def main() -> int:
    """Runs the command line and returns its exit code."""
    # Python's own handler would only set a flag that the command never reads.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["retrim", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
