#!/bin/sh
# Install Debian's Redmine and PostgreSQL if need be, and run examples/redmine on a throwaway copy.
# Run it from the project's root, with the development environment in .venv.
set -eu

if [ ! -d /usr/share/redmine ] || [ ! -d /usr/lib/postgresql ]; then
    as_root=$([ "$(id -u)" = 0 ] || echo sudo)
    $as_root apt-get update
    # dbconfig-no-thanks: the package is not to set up a database of its own.
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        redmine redmine-pgsql dbconfig-no-thanks ruby-webrick postgresql
fi
READBACK_TRIAL_REDMINE=1 exec .venv/bin/pytest tests/real/test_redmine.py -s "$@"
