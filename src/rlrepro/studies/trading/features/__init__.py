"""What is known at each setup. Every value depends on closed bars alone."""
