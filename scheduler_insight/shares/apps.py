from django.apps import AppConfig


class SharesConfig(AppConfig):
    name = "scheduler_insight.shares"
    # Stored databases and backups know its tables and migrations by this label.
    label = "ledger"
