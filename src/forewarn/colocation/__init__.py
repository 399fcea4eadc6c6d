"""Contacts from being at the same place at about the same time."""
