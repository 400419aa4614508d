import sys

from forger.cli import main

sys.exit(main())
