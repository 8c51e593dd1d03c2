"""What both ends of cluster_utils agree on."""

TRACEBACK = 1
PROGRESS = 5
EARLY_RESULTS = 6

RESUME_EXIT_CODE = 3
METRICS_FILE = "metrics.csv"
SETTINGS_FILE = "settings.json"
