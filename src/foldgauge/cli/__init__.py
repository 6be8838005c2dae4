"""The `foldgauge` command: one file per subcommand."""
