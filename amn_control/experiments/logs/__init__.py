"""Reading bags and CSV files as chunks of joint samples."""
