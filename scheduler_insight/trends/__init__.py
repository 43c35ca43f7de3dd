"""Waits, use and failures over time, summed in advance so that a year reads as quickly as an hour."""
