from django import forms

from .models import LONGEST_THRESHOLD_S, Thresholds

LONGEST_NOTE = 2000
MOST_FAILURES = 1_000_000


class NoteForm(forms.Form):
    note = forms.CharField(max_length=LONGEST_NOTE, required=False)


class ThresholdsForm(forms.ModelForm[Thresholds]):
    wait_s = forms.IntegerField(min_value=0, max_value=LONGEST_THRESHOLD_S, label="A wait is a problem after (seconds)")
    alert_lost_s = forms.IntegerField(
        min_value=0, max_value=365 * 86400, label="Alert once this much time is lost (seconds)"
    )
    alert_failures = forms.IntegerField(
        min_value=1, max_value=MOST_FAILURES, label="Or once this many runs fail alike in an hour"
    )

    class Meta:
        model = Thresholds
        fields = ("wait_s", "alert_lost_s", "alert_failures")
