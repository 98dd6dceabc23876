"""What the pages about models show, as blocks."""
