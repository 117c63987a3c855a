from spike_hooks.cli import main

raise SystemExit(main())
