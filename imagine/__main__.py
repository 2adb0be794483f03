import sys

from imagine.cli.main import main

sys.exit(main())
