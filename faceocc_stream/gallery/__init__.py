"""Enrolment and its store."""
