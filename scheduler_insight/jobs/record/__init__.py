"""Writes jobs. The caller holds the transaction and the lock on the cluster."""
