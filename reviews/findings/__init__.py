"""The Findings page: label rates by strata, tests of their differences, and rates that several questions make
between them."""
