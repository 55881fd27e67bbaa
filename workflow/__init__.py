"""Loading workflow, deployment, binding and worklist files, and linting them."""
