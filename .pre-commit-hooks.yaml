- id: dryfit
  name: dryfit
  description: Find tensor shapes that will not fit, without running the program
  entry: dryfit check --force-exclude
  language: python
  types_or: [python, jupyter]
  # One process sees every file, so a fault that several of them reach is reported once.
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
