"""JavaScript and TypeScript."""

CHECKER = "tsc"
SOURCE = r".*\.[cm]?[jt]sx?"


def grammar_of(path: str) -> str:
    """In a `.ts` file `<T>x` is a cast, and anywhere else it starts JSX."""
    if path.endswith(".tsx"):
        return "typescript.tsx"
    return "typescript.typescript" if path.endswith("ts") else "javascript"
