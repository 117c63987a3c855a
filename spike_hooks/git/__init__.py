"""Access to git: objects and trees through plumbing, history and notes through GitPython."""
