"""Runs cluster_utils' own grid search here, whatever schedulers there are, with its server on loopback."""

import sys

from cluster_utils.server import cluster_system, communication_server

from cluster_utils import grid_search

communication_server.CommunicationServer.get_own_ip = lambda _: "127.0.0.1"
cluster_system.is_command_available = lambda _: False
sys.exit(grid_search.main())
