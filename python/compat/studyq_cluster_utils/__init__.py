"""Hosts cluster_utils job scripts, and stands in for its client where that is not installed."""
