"""The `amn` command."""
