"""From the words of a job itself to its root cause."""
