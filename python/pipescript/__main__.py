"""The ``pipescript`` command."""

import signal
import sys

from pipescript import _native


def main() -> None:
    # Python's own handler would wait for the command to return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["pipescript", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
