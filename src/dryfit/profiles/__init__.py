"""Framework versions, as sets of named behaviours."""
