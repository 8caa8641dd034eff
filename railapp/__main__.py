import sys

from railapp.cli import main

sys.exit(main())
