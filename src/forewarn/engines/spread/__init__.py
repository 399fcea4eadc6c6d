"""Illness against encounters and friends, after Sadilek, Kautz and Silenzio (2012)."""
