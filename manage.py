#!/usr/bin/env python
from annotation.config.cli import main

if __name__ == "__main__":
    main()
