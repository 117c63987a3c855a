"""The gate: does a tree leave a dangling name or edit the test harness?"""
