"""The manifests and harness of JavaScript and TypeScript."""
