"""Every job of a cluster, live or ended, polled or imported."""
