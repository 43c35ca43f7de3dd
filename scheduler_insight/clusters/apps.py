from django.apps import AppConfig


class ClustersConfig(AppConfig):
    name = "scheduler_insight.clusters"
    # Stored databases and backups know its tables and migrations by this label.
    label = "history"

    def ready(self) -> None:
        from scheduler_insight.storage import lookups  # noqa: F401
