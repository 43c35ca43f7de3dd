"""Clusters with their polls, queues, nodes and settings, now and at any past moment."""
