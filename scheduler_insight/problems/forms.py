from django import forms
from django.utils import timezone

from scheduler_insight.conflicts import MergingForm

from .models import LONGEST_THRESHOLD_S, Thresholds

LONGEST_NOTE = 2000
MAX_FAILURES = 1_000_000
LARGEST_ID = 2**63 - 1


class NoteForm(forms.Form):
    note = forms.CharField(max_length=LONGEST_NOTE, required=False)
    # The id of the newest note on the page that was sent.
    seen = forms.IntegerField(min_value=0, max_value=LARGEST_ID, required=False)


class ThresholdsForm(MergingForm, forms.ModelForm[Thresholds]):
    wait_s = forms.IntegerField(min_value=0, max_value=LONGEST_THRESHOLD_S, label="A wait is a problem after (seconds)")
    alert_lost_s = forms.IntegerField(
        min_value=0, max_value=365 * 86400, label="Alert once this much time is lost (seconds)"
    )
    alert_failures = forms.IntegerField(
        min_value=1, max_value=MAX_FAILURES, label="Or once this many runs fail alike in an hour"
    )

    class Meta:
        model = Thresholds
        fields = ("wait_s", "alert_lost_s", "alert_failures")

    def save(self, commit: bool = True) -> Thresholds:
        """Keeps the values before, for rewound pages."""
        if self.changed_data:
            self.instance.earlier.append({"until": timezone.now().timestamp(), "values": self.initial})
        return super().save(commit)
