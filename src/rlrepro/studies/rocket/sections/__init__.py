"""The study's sections of the report. They read only what git holds."""
