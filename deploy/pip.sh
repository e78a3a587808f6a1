#!/bin/sh
# Runs pip so that it picks wheels for the Python at hand: pip.sh PYTHON [PIP ARGUMENTS]
#
# A Pi 4 or 5 boots a 64-bit kernel even under the 32-bit OS. pip then selects dependencies for
# aarch64. Under linux32 it selects the right ones, but Bookworm's pip knows no wheel for the armv8l
# that it then sees, so the platform of the wheels is named as well.
set -eu
python=$1
shift
case "$(uname -m):$("$python" -c 'import sys; print(sys.maxsize < 2**32)')" in
    aarch64:True | armv8l:True)
        export _PYTHON_HOST_PLATFORM=linux-armv7l
        exec linux32 "$python" -m pip "$@" ;;
    *) exec "$python" -m pip "$@" ;;
esac
