"""Runs a cluster_utils job script as a studyq trial."""

import sys

OLDEST_PYTHON = (3, 8)

if sys.version_info < OLDEST_PYTHON:
    sys.exit("studyq: a cluster_utils script needs Python 3.8 or later to host it, and " + sys.executable + " is older")

from studyq_cluster_utils.host import main

sys.exit(main(sys.argv[1:]))
