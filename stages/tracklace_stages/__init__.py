"""The command line and the DVC stages: read files, call the library, write files."""
