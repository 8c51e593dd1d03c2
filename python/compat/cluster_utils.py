"""Becomes the installed cluster_utils, or studyq's stand-in if there is none."""

from studyq_cluster_utils.choose import become

become(__name__)
