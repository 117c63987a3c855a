"""The gate: does a tree leave a dangling name or edit its own referee?"""
