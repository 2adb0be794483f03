"""`python -m imagine.run`, the same as `imagine run`."""

import sys

from imagine.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
