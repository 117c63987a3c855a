"""What the steps need to know of JavaScript and TypeScript."""
