"""`python -m milp_score`, which is the same as `milp-score`."""

import sys

from milp_score.cli import main

if __name__ == "__main__":
    sys.exit(main())
