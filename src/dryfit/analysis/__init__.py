"""From files to a report: profiles, entry points and fragments."""
