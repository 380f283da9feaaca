"""What earlier releases stored, turned into today's form. No other code knows of them."""
