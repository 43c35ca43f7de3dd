"""What is known of the installation as a whole."""

from django.db import models


class DiskSample(models.Model):
    at = models.DateTimeField(db_index=True)
    used = models.BigIntegerField()
    # Null where the database's disk cannot be seen.
    free = models.BigIntegerField(null=True)
    # Accounting was imported since the sample before, so the growth between them is not the usual one.
    after_import = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.used} bytes at {self.at}"


class Revision(models.Model):
    """One row. It counts the changes that no poll made, so that an open page knows when to refresh."""

    number = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"revision {self.number}"

    @classmethod
    def current(cls) -> int:
        return cls.objects.values_list("number", flat=True).first() or 0

    @classmethod
    def advance(cls) -> None:
        if not cls.objects.update(number=models.F("number") + 1):
            Revision.objects.bulk_create([Revision(pk=1, number=1)], ignore_conflicts=True)
