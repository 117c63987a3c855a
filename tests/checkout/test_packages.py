"""Installed packages: the checkout's workspace packages are its own, and nothing reaches the user's install."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from workspace import require

from spike_hooks.checkout.packages import FEWEST_FILES_KEPT
from spike_hooks.policy import Policy
from spike_hooks.record.trial import Variant
from spike_hooks.trials.prepared import PreparedCheckout


def run_in_checkout(workspace, command, **variables):
    repo = workspace.repo()
    tree = repo.tree_of("HEAD")
    with PreparedCheckout(repo, [tree], command, Policy(command), os.environ | variables) as checkout:
        ready = checkout.switch_to(Variant(tree))
        finished = checkout.run(command, ready.environment, 300)
    assert finished.rc == 0, finished.output
    return finished.output.strip()


def manifest(name, **fields):
    return json.dumps({"name": name, "version": "1.0.0", **fields})


@pytest.mark.parametrize(
    ("install", "wanted", "extra"),
    [
        ("npm install --offline --no-audit", "*", {}),
        ("pnpm install --offline", "workspace:*", {}),
        ("pnpm install --offline", "workspace:*", {"dependenciesMeta": {"core": {"injected": True}}}),
        ("yarn install --offline", "*", {}),
        ("yarn install --offline", "file:../core", {}),
    ],
    ids=["npm", "pnpm", "pnpm-injected", "yarn", "yarn-copy"],
)
def test_a_workspace_package_is_the_checkouts(workspace, tmp_path, install, wanted, extra):
    require(shutil.which("node") and shutil.which(install.split()[0]), install.split()[0])
    members = ["packages/app"] if wanted.startswith("file:") else ["packages/*"]
    workspace.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": manifest("root", private=True, workspaces=members),
            "pnpm-workspace.yaml": "packages: ['packages/*']\n",
            "packages/core/package.json": manifest("core"),
            "packages/core/index.js": "module.exports = 'installed'",
            "packages/app/package.json": manifest("app", dependencies={"core": wanted}, **extra),
        }
    )
    done = workspace.run(*install.split(), env={"HOME": str(tmp_path)})
    assert done.returncode == 0, done.stdout + done.stderr
    # pnpm hard-links an injected package, so the file is replaced and not edited.
    workspace.write({"packages/core/index.js": None})
    workspace.commit({"packages/core/index.js": "module.exports = 'committed'"})
    workspace.write({"packages/core/index.js": "module.exports = 'uncommitted'"})
    assert run_in_checkout(workspace, "cd packages/app && node -p 'require(\"core\")'") == "committed"


def test_a_package_that_is_newer_than_the_install_is_linked(workspace):
    workspace.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": manifest("root", workspaces=["libs/*"], dependencies={"../../out": "file:libs/new"}),
            "libs/new/package.json": manifest("@shop/new"),
            "libs/moved/package.json": manifest("moved"),
        }
    )
    workspace.write({"node_modules/.bin/tool": f"NODE_PATH={workspace.root}/node_modules/.pnpm"})
    (workspace.root / "node_modules/moved").symlink_to("../packages/moved")
    run_in_checkout(workspace, "ls node_modules/@shop/new/package.json node_modules/moved/package.json")
    run_in_checkout(workspace, 'grep -F "=$PWD/node_modules" node_modules/.bin/tool && ! ls ../out')


def test_a_large_copy_is_reused_only_where_neither_side_has_changed(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    workspace.commit({".gitignore": "node_modules\n", "package.json": "{}"})
    workspace.write({f"node_modules/big/{number}": "real" for number in range(FEWEST_FILES_KEPT)})
    # The forged file keeps its size and its modification time.
    damage = "cp -p 1 ../x; printf fake > 1; touch -r ../x 1; rm 2; ln -s 1 2; mkdir extra"
    inode = run_in_checkout(workspace, f"cd node_modules/big; {damage}; stat -c '%i %z' 0")
    assert workspace.read("node_modules/big/1") == "real"
    workspace.write({"node_modules/big/3": "next", "node_modules/big/4": None})
    second = run_in_checkout(workspace, "cd node_modules/big; cat 1 2 3; ls -d 4 extra ../x 2>&-; stat -c '%i %z' 0")
    assert second == f"realrealnext{inode}"


def test_yarns_map_of_packages_still_finds_its_global_cache(workspace):
    workspace.commit({".gitignore": ".pnp.*\n", "package.json": "{}"})
    places = ("./packages/a/", "../cache/b.zip/", "./.yarn/__virtual__/c-virtual-1/2/cache/c.zip/")
    workspace.write({".pnp.data.json": json.dumps([{"packageLocation": place} for place in places])})
    root, moved = run_in_checkout(workspace, "pwd; cat .pnp.data.json").split("\n")
    own, cached, virtual = (item["packageLocation"] for item in json.loads(moved))
    *_, steps, rest = virtual.split("/", 5)
    assert own == places[0]
    assert Path(root, cached).resolve() == workspace.root.parent / "cache/b.zip"
    assert Path(root, ".yarn", "../" * int(steps), rest).resolve() == workspace.root.parent / "cache/c.zip"


def test_without_a_venv_pip_installs_into_the_checkout(project, tmp_path):
    # A Python of the test's own, which is no venv: a copy of the program, with links to the standard library.
    python, library = tmp_path / "python/bin/python", Path(os.__file__).parent
    own_library = tmp_path / "python" / library.parent.name / library.name
    for folder in (python.parent, own_library / "site-packages"):
        folder.mkdir(parents=True)
    shutil.copy(sys._base_executable, python)
    for entry in library.iterdir():
        if entry.name != "site-packages":
            (own_library / entry.name).symlink_to(entry)
    pip = next(library.glob("ensurepip/_bundled/pip-*.whl"), None)
    if not pip or project.run(python, "-c", "import sys; print(sys.prefix)").stdout != f"{tmp_path}/python\n":
        pytest.skip("this Python cannot be copied")
    info = "sample-1.dist-info"
    files = {"sample.py": "", f"{info}/METADATA": "Metadata-Version: 2.1\nName: sample\nVersion: 1\n"}
    files |= {f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n", f"{info}/RECORD": ""}
    project.commit({f"wheel/{name}": text for name, text in files.items()})
    wheel = "sample-1-py3-none-any.whl"
    install = f"(cd wheel && python -m zipfile -c ../{wheel} *) && python -m pip install --no-index {wheel}"
    environment = {"PATH": f"{python.parent}:/usr/bin:/bin", "VIRTUAL_ENV": "", "PYTHONPATH": str(pip)}
    run_in_checkout(project, f"{install} && python -c 'import sample'", **environment)
    assert os.listdir(own_library / "site-packages") == []
