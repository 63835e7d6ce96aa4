import sys

from moml_lite.cli import main

sys.exit(main())
