#!/bin/bash
# Sets up a Python for Windows, and runs the tests with it under Wine.
#
#   tests/windows/run.sh FOLDER [pytest's arguments]
#
# With no arguments for pytest it runs the whole suite, and `-n 2` uses two cores. Afterwards, `FOLDER/python -m rlrun`
# is this checkout's rlrun on Windows.
#
# It needs x86-64, Wine (on Debian 12: apt-get install wine wine64), micromamba, and a `python` with pip. Everything is
# unpacked into FOLDER, and nothing is installed. WINDOWS_PYTHON names the version of Python for a new FOLDER.
set -euo pipefail

checkout=$(realpath "$(dirname "$(realpath "$0")")/../..")
folder=$(realpath -m "${1:?Give a folder for the Windows Python}")
shift
version=${WINDOWS_PYTHON:-3.12}
site=$folder/env/Lib/site-packages
for program in wine micromamba; do
  if ! command -v $program > /dev/null; then
    echo "This needs $program, which is not installed." >&2
    exit 2
  fi
done

requirements() {
  python - "$checkout/pyproject.toml" <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
print(*project["dependencies"], *project["optional-dependencies"]["test"], sep="\n")
END
  printf '%s\n' colorama tzdata  # pip reads the markers for Linux, and would miss what only Windows needs
  printf '%s\n' hatchling editables pytest-timeout
}

unpack() {
  if [ ! -f "$folder/env/python.exe" ]; then
    micromamba create -q -y -p "$folder/env" --platform win-64 -c conda-forge "python=$version"
  fi
  python -m pip wheel -q --no-deps -w "$folder/wheels" 'antlr4-python3-runtime==4.9.*'  # Hydra's parser has no wheel
  python -m pip install -q --no-compile --upgrade --target "$site" --platform win_amd64 --python-version "$version" \
    --only-binary=:all: --find-links "$folder/wheels" pip -r <(requirements)
  # From Python 3.12 on, `platform` and `shutil` call two functions that Wine 8 lacks. Both can do without.
  echo 'import sys, _winapi; sys.modules["_wmi"] = None; vars(_winapi).pop("CopyFile2", None)' > "$site/old_wine.pth"
}

mkdir -p "$folder"
if [ "$(requirements)" != "$(cat "$folder/ready" 2> /dev/null)" ]; then
  unpack
  requirements > "$folder/ready"
fi

cat > "$folder/python" <<END
#!/bin/sh
export WINEPREFIX="$folder/prefix" WINEDEBUG=-all LC_ALL=C.UTF-8 RLRUN_CACHE_DIR="Z:$folder/cache"
export WINEPATH="Z:$folder/env;Z:$folder/env/Library/bin;Z:$folder/env/Scripts"
# Microsoft's own C runtime, which conda-forge ships, in place of Wine's. And no dialogs.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe="
unset PYTHONDONTWRITEBYTECODE  # Linux's pip could not compile the libraries for this Python
exec wine "$folder/env/python.exe" "\$@"
END
chmod +x "$folder/python"
if [ ! -d "$folder/prefix" ]; then
  WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree=;mshtml=" wine winecfg -v win10
fi

# Python under Wine starts only if its standard streams are pipes or a terminal, and not files.
windows_python() { : | "$folder/python" "$@" 2>&1 | cat; }

cd "$checkout"
windows_python -m pip install -q --no-index --no-deps --no-build-isolation -e .
windows_python -m pytest --timeout=900 "$@"
