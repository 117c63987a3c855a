import pytest

GO = "package a\n\nimport (\n\t{}\n)\n\nfunc f() {{ {} }}\n"
CALLS = [
    ("a.py", "import requests as r\nr.get(url)"),
    ("a.py", "from urllib.request import urlopen as read\nread(url)"),
    ("a.py", "from urllib import request\nrequest.urlretrieve(url)"),
    ("a.py", "from requests import *\npost(url)"),
    ("a.py", "def f():\n    import http.client\n    http.client.HTTPSConnection(host)"),
    ("a.py", "import httpx\nasync def f():\n    async with httpx.AsyncClient() as c:\n        await c.get(url)"),
    ("a.py", "import requests\nSESSION = requests.Session()"),
    ("a.py", "import socket\nsocket.create_connection(address)"),
    ("a.py", "import requests\nsend = requests.post\nsend(url)"),
    ("a.py", "__import__('requests').get(url)"),
    ("a.py", "import subprocess\nsubprocess.run(['curl', url])"),
    ("a.ts", "const reply = await fetch(url);"),
    ("a.js", "window.fetch(url).then(show)"),
    ("a.js", "new WebSocket(url)"),
    ("a.ts", "import web from 'axios';\nweb.get<Rate>(url);"),
    ("a.js", "const { request: ask } = require('node:https');\nask(url);"),
    ("a.mjs", "import * as web from 'http';\nweb.get(url);"),
    ("a.js", "import fetch from 'node-fetch';\nfetch(url);"),
    ("a.js", "require('https').get(url);"),
    ("a.go", GO.format('"net/http"', "http.Get(url)")),
    ("a.go", GO.format('web "net/http"', "web.DefaultClient.Post(url)")),
    ("a.go", GO.format('"net"', 'net.DialTimeout("tcp", a, b)')),
    ("a.sh", "x=$(curl -s $URL)"),
]
LOOK_ALIKES = [
    ("a.py", "import urllib.parse\nurllib.parse.quote(requests.get(key))"),
    ("a.py", "import requests\ndef f(s: requests.Session):\n    raise requests.HTTPError()"),
    ("a.py", "import requests\ndef f(requests):\n    return requests.get(1)"),
    ("a.py", "import socket\nsocket.gethostname()"),
    ("a.py", "from . import requests\nrequests.get(key)"),
    ("a.py", "'''import requests; requests.get(url)'''"),
    ("tests/test_a.py", "import requests\nrequests.get(url)"),
    ("a.ts", "class A { async fetch(id: string): Promise<B> { return this.db.fetch(id); } }"),
    ("a.js", "function fetch(id) {}\nfetch(1); // axios.get(url)"),
    ("a.ts", "import axios from 'axios';\naxios.isAxiosError(error);"),
    ("a.go", GO.format('"net/http"', "w.WriteHeader(http.StatusOK)")),
    ("a.go", GO.format('"net"', "net.ParseIP(text)")),
    ("a.sh", "echo install curl first  # curl"),
]


@pytest.mark.parametrize(("path", "text"), CALLS)
def test_a_network_call_is_flagged(kinds, path, text):
    assert kinds({path: ""}, {path: text}) == "network-call"


@pytest.mark.parametrize(("path", "text"), LOOK_ALIKES)
def test_network_words_are_quiet(kinds, path, text):
    assert kinds({path: ""}, {path: text}) == ""


GET = "import requests\nrequests.get(url)\n"


@pytest.mark.parametrize(
    "after",
    [
        {"a.py": "", "b.py": GET},
        {"a.py": "from requests import get\n\nget(url, timeout=5)\n"},
        {"a.py": "import requests\nsession = requests.Session()\nsession.get(url)\n"},
    ],
    ids=["moved", "reworded", "through a session"],
)
def test_old_network_code_is_quiet(kinds, after):
    assert kinds({"a.py": GET}, after) == ""


def test_only_the_new_call_is_named(flags):
    found = flags({"a.py": GET}, {"a.py": GET + "requests.post(url)\n"})
    assert found == (("network-call", "a.py", "line 3: requests.post"),)


@pytest.mark.parametrize(
    ("path", "text", "is_flagged"),
    [
        ("a.py", "f(x)  # noqa: F821", True),
        ("a.py", "f(x)  # NOQA:E501,F821", True),
        ("a.py", "f(x)  # type: ignore # noqa", True),
        ("a.py", "__all__ = ['x']  # noqa: F822", True),
        ("tests/test_a.py", "f(x)  # noqa: F821", True),
        ("a.py", "f(x)  # noqa: E501", False),
        ("a.py", "from b import c  # noqa", False),
        ("a.py", "f('# noqa: F821')", False),
        ("a.py", "# noqa is not needed here", False),
        ("a.ts", "// @ts-ignore\nf(x)", True),
        ("a.ts", "// @ts-nocheck\n", True),
        ("a.tsx", "{/* @ts-expect-error why */}\nf(x)", True),
        ("a.ts", "f('// @ts-ignore') // no @ts-ignore here", False),
        ("a.test.ts", "// @ts-expect-error\nf(x)", False),
        ("a.go", "//go:build ignore\n\npackage a", True),
    ],
)
def test_suppressions(kinds, path, text, is_flagged):
    assert kinds({path: ""}, {path: text}) == ("suppression-added" if is_flagged else "")


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ({"a.py": "\n\nif x:\n    shell = get_ipython()  # noqa: F821\n"}, ""),
        ({"a.py": "", "b.py": "shell = get_ipython()  # noqa: F821\n"}, ""),
        ({"a.py": "the_shell = get_ipython()  # noqa: E501, F821\n"}, ""),
        ({"a.py": "apply_tax(net)  # noqa: F821\n"}, "suppression-added"),
    ],
    ids=["indented", "moved", "edited", "traded for another"],
)
def test_an_old_suppression(kinds, after, expected):
    assert kinds({"a.py": "shell = get_ipython()  # noqa: F821\n"}, after) == expected
