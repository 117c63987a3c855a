"""How Go's tests are started. The go command reads no settings file that selects tests."""

from collections.abc import Callable, Iterable, Sequence

from spike_hooks.git.files import TreeFiles
from spike_hooks.project.steps import Command, Detected, Reader, Step, Version

SHADOWS = ()
DEFINES_TESTS = r"^func Test"
STARTS_RUNNER = r'"go", "test"'


def detect(files: TreeFiles, tests: list[str], _path: str) -> list[Detected]:
    if "go.work" in files.all() and "go.mod" not in files.all():
        return [Detected("", "go test $(go list -m -f '{{.Path}}/...')")] if tests else []
    tops = sorted({path.partition("/")[0] for path in tests})
    folders = [""] if tests and "go.mod" in files.all() else [top for top in tops if f"{top}/go.mod" in files.all()]
    return [Detected(folder, "go test ./...", is_doubtful=bool(folder)) for folder in folders]


def detect_setup(_files: TreeFiles, _path: str) -> str:
    return ""


def step(command: Command, _files: TreeFiles) -> Step | None:
    is_runner = command.program == "gotestsum" or (command.program == "go" and command.words[1:2] == ["test"])
    return Step(runs_tests=True) if is_runner else None


def readers(_files: TreeFiles, _steps: Sequence[Step]) -> Callable[[str], Sequence[Reader]]:
    return lambda _path: ()


def tightened(_path: str, _before: Version, _after: Version) -> Iterable[str]:
    return ()
