"""One module per stage: the only code that joins the other packages."""
