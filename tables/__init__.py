"""CSV, xlsx and JSON Lines, in and out."""
