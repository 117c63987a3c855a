"""The user's Go toolchain, set so that it downloads nothing and runs nothing but itself."""

import json
import re
from pathlib import Path, PurePosixPath

from spike_hooks.git.patch import Patch
from spike_hooks.git.repo import Repo
from spike_hooks.names import NameReport
from spike_hooks.names.compilers import project_files
from spike_hooks.names.compilers.diagnostics import Diagnostics, combine, compare_diagnostics, no_longer_checked
from spike_hooks.names.compilers.driver import Driver, Sources, ask_compiler
from spike_hooks.names.compilers.programs import CompilerUnavailable, Programs
from spike_hooks.names.go.listing import FIELDS, Listing, Module, definitions
from spike_hooks.policy import Policy
from spike_hooks.project.go import manifests

_OFFLINE = {
    "GO111MODULE": "on",
    "GOTOOLCHAIN": "local",  # a `toolchain` line would fetch and run another Go
    "GOPROXY": "off",
    "GONOPROXY": "none",  # or GOPRIVATE modules would be fetched directly
    "GOSUMDB": "off",
    "GOVCS": "*:off",
    "GOWORK": "off",
    "CGO_ENABLED": "0",  # cgo hands the tree's own flags to a C compiler
}
_IDENTITY = ("GOROOT", "GOVERSION", "GOFLAGS", "GOOS", "GOARCH", "GOEXPERIMENT", "GOMODCACHE")
# `-export` compiles packages and their tests, and links and runs nothing. `-gcflags=-e` lifts the limit of ten errors.
# With `-trimpath` the build cache serves unchanged packages, although each checkout has another path.
_LIST = ("list", "-e", "-test", "-export", "-trimpath", "-gcflags=-e -N -l", f"-json={','.join(FIELDS)}", "./...")


def ask_go(patch: Patch, policy: Policy) -> NameReport:
    """Every module is compiled on both trees. Go's own build cache spares the packages that a patch does not affect."""

    def ask(driver: Driver) -> NameReport:
        after, before = (
            driver.diagnose(Go(patch.repo, tree, policy, driver.programs), tree) for tree in (patch.tree, patch.base)
        )
        report = compare_diagnostics("go", patch, before, after, definitions)
        dropped = no_longer_checked("go", patch, before.checked, after.checked | after.skipped)
        return report._replace(notices=(*report.notices, *dropped))

    return ask_compiler("go", patch, policy, ask)


class Go:
    def __init__(self, repo: Repo, tree: str, policy: Policy, programs: Programs) -> None:
        self._programs = programs
        modules = project_files(repo.files(tree), "go.mod", policy)
        # Go itself passes over folders whose names start like this.
        self.files = frozenset(path for path in modules if not re.search(r"(^|/)[_.]", path))
        if (program := programs.which("go")) is None:
            raise CompilerUnavailable("there is no `go` on PATH; install Go 1.19 or newer")
        output = programs.run([program, "env", "-json", *_IDENTITY], repo.root, _OFFLINE)
        found = json.loads(output.stdout) if output.stdout.startswith("{") else {}
        if not found.get("GOVERSION"):
            raise CompilerUnavailable(f"`go env` failed ({output.complaint}); install Go 1.19 or newer")
        self.identity = repr((found, sorted(self.files)))
        # A version manager's shim would choose a Go by the settings of the judged tree.
        self._program = Path(found["GOROOT"], "bin", "go")
        self._version = found["GOVERSION"]
        # Other flags could rewrite go.mod or name a program to run. An empty value would not override `go env -w`.
        tags = [flag for flag in found["GOFLAGS"].split() if flag.lstrip("-").startswith("tags=")]
        self._settings = _OFFLINE | {"GOFLAGS": " ".join(["-buildvcs=false", *tags])}

    def diagnose(self, sources: Sources) -> Diagnostics:
        return combine([self._check_module(sources, root) for root in sorted(self.files)])

    def _check_module(self, sources: Sources, root: str) -> Diagnostics:
        workspace = self._workspace(sources, root)
        module = Module(sources, root, in_workspace=workspace != "off")
        output = self._programs.run([self._program, *_LIST], module.folder, self._settings | {"GOWORK": workspace})
        if not output.stdout and output.rc:
            notice = f"go checked no names in the module of {root}; run `go vet ./...` there and fix what it says"
            return Diagnostics(
                skipped=module.files, notices=(f"{notice}: {sources.tidy(output.complaint)}",), cacheable=False
            )
        return Listing(sources, module, output, self._too_old_for(module)).diagnose()

    def _workspace(self, sources: Sources, root: str) -> str:
        """The `go.work` that uses a module. Left to itself, go refuses a module that the nearest one leaves out."""
        for parent in PurePosixPath(root).parents:
            work = sources.root / parent / "go.work"
            if work.is_file():
                declared = manifests.read("go.work", work.read_bytes())
                is_used = any(sources.relative(work.parent, f"{use}/go.mod") == root for use in declared.members)
                return str(work) if is_used else "off"
        return "off"

    def _too_old_for(self, module: Module) -> str:
        """Go before 1.21 tries a module that asks for a newer one, and fails on what it does not know."""
        wanted = re.match(r"1\.(\d+)", "".join(module.manifest.runtimes))
        installed = re.search(r"go1\.(\d+)", self._version)
        if wanted and installed and int(wanted[1]) > int(installed[1]):
            return f"the module asks for Go 1.{wanted[1]}, and this is {self._version}; install a newer Go"
        return ""
