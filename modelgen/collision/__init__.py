"""Contacts written from shapes, pair by pair."""
