"""Runs a cluster_utils job script as a studyq trial."""

import sys

from studyq_cluster_utils.host import main

sys.exit(main(sys.argv[1:]))
