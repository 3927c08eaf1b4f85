"""Self-contained HTML reports on fits, replays and saved models."""
