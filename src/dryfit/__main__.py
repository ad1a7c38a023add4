"""`python -m dryfit`."""

import sys

from dryfit.cli.main import main

sys.exit(main())
