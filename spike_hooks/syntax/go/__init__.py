"""Go."""

CHECKER = "go"
SOURCE = r".*\.go"
MANIFEST = r"go\.(mod|work)"
LOCK_FILE = r"go\.(work\.)?sum"
TEST_MODULE = r".*_test\.go"
TEST_SUPPORT = r".*\.golden"
TEST_CODE = ""
