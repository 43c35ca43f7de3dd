from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("catalogue", "0004_drop_readings"),
        ("history", "0010_names_and_series"),
        ("ledger", "0006_drop_span_tables"),
        ("problems", "0004_drop_plain_pictures"),
    ]

    operations = [
        migrations.DeleteModel(
            name="AllocationAttempt",
        ),
        migrations.DeleteModel(
            name="Usage",
        ),
        migrations.DeleteModel(
            name="ExitState",
        ),
        migrations.DeleteModel(
            name="Run",
        ),
        migrations.DeleteModel(
            name="VerdictSpan",
        ),
        migrations.DeleteModel(
            name="Application",
        ),
        migrations.DeleteModel(
            name="Blocker",
        ),
        migrations.DeleteModel(
            name="Receipt",
        ),
        migrations.DeleteModel(
            name="Ruling",
        ),
        migrations.DeleteModel(
            name="Shape",
        ),
        migrations.DeleteModel(
            name="Word",
        ),
        migrations.DeleteModel(
            name="DailyUse",
        ),
    ]
