from django.db import models

from scheduler_insight.clusters.models import Cluster


class LocalRule(models.Model):
    """Only what a site changed is stored, so an upgrade refreshes all the rest of a built-in rule."""

    # A cluster's name, or empty for all. Rules outlive a cluster that is removed and added again.
    cluster = models.CharField(max_length=64, blank=True)
    key = models.CharField(max_length=100)
    # A `layers.Edit`.
    edit = models.JSONField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=("cluster", "key"), name="local_rule_key"),)

    def __str__(self) -> str:
        return self.key


class Change(models.Model):
    """One save, import or revert."""

    at = models.DateTimeField(auto_now_add=True)
    author = models.TextField()
    title = models.TextField()

    def __str__(self) -> str:
        return self.title


class Step(models.Model):
    """What a change did to one rule. Null stands for no local edit."""

    change = models.ForeignKey(Change, models.CASCADE, related_name="steps")
    cluster = models.CharField(max_length=64, blank=True)
    key = models.CharField(max_length=100, db_index=True)
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.key


class Reclassification(models.Model):
    """How far a cluster's history has been read with one version of the catalogue."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    catalogue_version = models.CharField(max_length=16)
    last_job = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    done = models.BigIntegerField(default=0)
    changed = models.BigIntegerField(default=0)
    finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.done} of {self.total}"
