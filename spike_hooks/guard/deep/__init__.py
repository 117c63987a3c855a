"""`--deep`: which hunks no test guards, and whether the tests of new code test anything."""
