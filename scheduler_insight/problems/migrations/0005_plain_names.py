from django.db import migrations


class Migration(migrations.Migration):
    """The tables keep their names."""

    dependencies = [("problems", "0004_drop_plain_pictures")]
    operations = [
        migrations.AlterModelTable("Watch", "problems_watch"),
        migrations.RenameModel("Watch", "TrackerState"),
        migrations.AlterModelTable("NodeTrail", "problems_nodetrail"),
        migrations.RenameModel("NodeTrail", "NodeOutcomes"),
        migrations.AlterModelTable("Reading", "problems_reading"),
        migrations.RenameModel("Reading", "ProblemState"),
    ]
