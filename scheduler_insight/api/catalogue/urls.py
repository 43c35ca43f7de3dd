from django.urls import path

from . import explain, rules, upkeep

urlpatterns = [
    path("explain/", explain.Explain.as_view(), name="explain"),
    path("rules/", rules.Rules.as_view(), name="rules"),
    path("rules/changes/", upkeep.Changes.as_view(), name="rule-changes"),
    path("rules/changes/<int:pk>/revert/", upkeep.Revert.as_view(), name="rule-revert"),
    path("rules/export/", upkeep.Export.as_view(), name="rule-export"),
    path("rules/import/", upkeep.Import.as_view(), name="rule-import"),
    path("rules/inbox/", upkeep.Unmatched.as_view(), name="rule-inbox"),
    path("rules/reclassification/", upkeep.Reclassification.as_view(), name="rule-reclassification"),
    path("rules/<str:key>/", rules.OneRule.as_view(), name="rule"),
]
