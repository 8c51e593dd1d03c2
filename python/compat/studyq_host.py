"""Runs a cluster_utils job script as a studyq trial."""

import gc
import os
import sys

OLDEST_PYTHON = (3, 8)

if sys.version_info < OLDEST_PYTHON:
    sys.exit("studyq: a cluster_utils script needs Python 3.8 or later to host it, and " + sys.executable + " is older")

# Every trial imports these modules, so they are compiled once whatever the user prefers for their own.
preference, sys.dont_write_bytecode = sys.dont_write_bytecode, False
gc.disable()
from studyq_cluster_utils.host import main

# The script runs in a fork, which would have to copy each page of ours that its collector looked at.
gc.freeze()
gc.enable()
sys.dont_write_bytecode = preference
code = main(sys.argv[1:])
sys.stderr.flush()
# Nothing is left to tidy, which would take a tenth of a short job's time.
os._exit(code)
