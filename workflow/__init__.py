"""Loading workflow, deployment, binding and worklist files, linting them, and `verify-run`."""
