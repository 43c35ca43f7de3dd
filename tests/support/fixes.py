def first_change(verdict):
    """Its first fix other than to wait."""
    return next(fix for fix in verdict.fixes if fix.changes)
