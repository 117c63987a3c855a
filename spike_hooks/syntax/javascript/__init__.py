"""JavaScript and TypeScript."""

CHECKER = "tsc"
SOURCE = r".*\.[cm]?[jt]sx?"
MANIFEST = r"package\.json|pnpm-workspace\.yaml"
LOCK_FILE = (
    r"(package-lock|npm-shrinkwrap)\.json|pnpm-lock\.yaml|(yarn|bun|deno)\.lock|bun\.lockb|\.npmrc|\.yarnrc(\.yml)?"
)
TEST_MODULE = r"(.*[._-]test|.*\.(spec|test-d|e2e|e2e-spec|cy)|test)\.[cm]?[jt]sx?"
TEST_SUPPORT = r"\.mocharc\..*|(jest|vitest|playwright)\.(config|setup|workspace)\..*|setupTests\.[cm]?[jt]sx?|.*\.snap"
TEST_CODE = ""
SETTINGS = r"(.*/)?(package\.json|pnpm-workspace\.yaml)|.*([jt]s|typescript-)config.*\.json"


def grammar_of(path: str) -> str:
    """In a `.ts` file `<T>x` is a cast, and anywhere else it starts JSX."""
    if path.endswith(".tsx"):
        return "typescript.tsx"
    return "typescript.typescript" if path.endswith("ts") else "javascript"
