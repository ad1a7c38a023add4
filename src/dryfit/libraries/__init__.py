"""Models of libraries: native adapters to the shape rules, and interpreted preludes."""
