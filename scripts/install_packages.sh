#!/bin/sh
# Installs those of the named Debian packages that are missing.
set -eu

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so these or their like are taken to be installed: $*"
  exit 0
fi

missing=
for package; do
  dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
    grep -qx installed || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
  as_root=sudo
  command -v sudo >/dev/null || {
    echo "There is no sudo here. As root, run: apt-get install$missing" >&2
    exit 1
  }
fi
# Steps that run side by side take turns, since apt fails if it finds itself running.
exec 9<"$0"
flock 9
echo "Installing:$missing"
# One `make test` comes here many times, so the lists are renewed only if they fail.
# shellcheck disable=SC2086 # one word for each package
$as_root apt-get install -qq --no-install-recommends --download-only $missing >/dev/null 2>&1 ||
  $as_root apt-get update -qq || echo "Going on with the package lists that are here" >&2
# shellcheck disable=SC2086 # one word for each package
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
