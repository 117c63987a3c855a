"""Stand-ins for `go` and `node`, which add reporting options to a test runner wherever a command starts it."""
