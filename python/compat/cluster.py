"""The old name of cluster_utils. Becomes the installed module of this name, or studyq's stand-in if there is none."""

from studyq_cluster_utils.choose import become

become(__name__)
