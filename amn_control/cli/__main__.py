import sys

from amn_control.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
