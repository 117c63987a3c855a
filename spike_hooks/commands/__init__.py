"""One module per command: its arguments, and the choice of trees to hand to the layers below."""

EXIT_OK = 0
EXIT_ERROR = 1
EXIT_KILL = 2
EXIT_REVIEW = 3
