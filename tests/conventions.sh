#!/usr/bin/env bash
# Galaxy's importer, the changelog's linter, and those tests of `ansible-test sanity` that download nothing.
# The argument is the virtual environment of requirements-galaxy.txt.
set -euo pipefail
export PATH=$PWD/$1/bin:$PATH LC_ALL=C.UTF-8
unset ANSIBLE_COLLECTIONS_PATH PYTHONPATH

# ansible-test wants the files under the collection's own path, and outside any other repository.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
copy=$work/ansible_collections/slurmwright/cluster
mkdir -p "$copy"
tar --create --exclude=__pycache__ --exclude=ansible_collections --exclude=dist --exclude=rendered -- * |
    tar --extract --directory "$copy"
cd "$copy"

antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml

ansible-galaxy collection build --output-path "$work" </dev/null
# `make lint` runs ansible-lint. The importer only warns of most faults, so a warning fails here too.
(cd "$work" && GALAXY_IMPORTER_RUN_ANSIBLE_LINT=false python -m galaxy_importer.main ./*.tar.gz </dev/null 2>&1) |
    tee "$work/importer.log" | tail -n 3
if grep -E '^(WARNING|ERROR)' "$work/importer.log"; then exit 1; fi

tests=(
    action-plugin-docs compile empty-init ignores line-endings no-assert no-get-exception no-illegal-filenames
    no-smart-quotes replace-urlopen shebang symlinks use-argspec-type-path use-compat-six
)
release=$(python -c 'import sys; print("%d.%d" % sys.version_info[:2])')
HOME=$work ansible-test sanity --local --python "$release" "${tests[@]/#/--test=}" </dev/null
