#!/usr/bin/env python
from scheduler_insight.cli.main import main

if __name__ == "__main__":
    main()
