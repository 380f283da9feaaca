"""Other tools' logs and score tables, read into result tables. Nothing is unpickled."""
