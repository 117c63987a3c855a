"""Each language's test runners, which all report in one format."""
