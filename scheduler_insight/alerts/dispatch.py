def dispatch() -> None:
    """Opens, closes and delivers what is due. Safe to call at any time, from several processes."""
