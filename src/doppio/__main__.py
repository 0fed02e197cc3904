import sys

from doppio.cli import main

sys.exit(main())
