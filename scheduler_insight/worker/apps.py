from django.apps import AppConfig


class WorkerConfig(AppConfig):
    name = "scheduler_insight.worker"
    # Stored databases and backups know its tables and migrations by this label.
    label = "polling"
