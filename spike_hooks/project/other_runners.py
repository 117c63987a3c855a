"""How the runners that we cannot watch are made to write JUnit XML."""

from collections.abc import Iterator

from spike_hooks.git.files import TreeFiles
from spike_hooks.policy import POLICY_FILE

_GRADLE = ("./gradlew --offline test --continue", "**/build/test-results/**/TEST-*.xml")
_PHPUNIT = ("vendor/bin/phpunit --log-junit junit.xml", "junit.xml")
_RSPEC = "bundle exec rspec --format progress --format RspecJunitFormatter --out junit.xml"
_CTEST = "cmake -B build && cmake --build build && ctest --test-dir build --output-junit junit.xml"
# By a file at the root: a command that goes on after a failure, and the files that it writes.
_SETTINGS = {
    "Cargo.toml": ("cargo nextest run --no-fail-fast", "target/nextest/default/junit.xml"),
    "pom.xml": ("mvn --offline test -Dmaven.test.failure.ignore", "**/target/surefire-reports/TEST-*.xml"),
    "build.gradle": _GRADLE,
    "build.gradle.kts": _GRADLE,
    "phpunit.xml": _PHPUNIT,
    "phpunit.xml.dist": _PHPUNIT,
    "phpunit.dist.xml": _PHPUNIT,
    ".rspec": (_RSPEC, "junit.xml"),
    "spec/spec_helper.rb": (_RSPEC, "junit.xml"),
    "CMakeLists.txt": (_CTEST, "build/junit.xml"),
}
_NEEDS = {
    "cargo": ' It needs path = "junit.xml" under [profile.default.junit] in .config/nextest.toml.',
    "vendor/bin/phpunit": ' It needs copy = ["vendor/"] too.',
    "bundle": " It needs the gem rspec_junit_formatter.",
}
_OTHERS = ("Gemfile", "composer.json", "mix.exs", "build.sbt", "Package.swift", "pubspec.yaml", "meson.build")


def results_advice(files: TreeFiles) -> Iterator[str]:
    start = f"For a result of each test, set these in {POLICY_FILE}:"
    found = dict.fromkeys(_SETTINGS[name] for name in files.find(_SETTINGS))
    for command, results in found:
        yield f'{start} test = "{command}" and results = "{results}".{_NEEDS.get(command.split()[0], "")}'
    if not found and files.find(_OTHERS):
        yield f'{start} a `test` that writes JUnit XML, and results = "GLOB" for the files that it writes.'
