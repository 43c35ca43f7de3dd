from django import forms

from .waste import GROUPS, RESOURCES

MAX_DAYS = 3660


class WasteForm(forms.Form):
    by = forms.ChoiceField(choices=zip(GROUPS, GROUPS, strict=True), required=False)
    resource = forms.ChoiceField(choices=zip(RESOURCES, RESOURCES, strict=True), required=False)
    days = forms.IntegerField(min_value=1, max_value=MAX_DAYS, required=False)

    def clean(self) -> None:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        self.cleaned_data = {"by": GROUPS[0], "resource": "memory_mb", "days": 30} | given
