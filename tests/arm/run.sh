#!/bin/bash
# Builds a Python for 64-bit ARM, and runs comparisons.py, which repeats some jobs on it under QEMU.
#
#   tests/arm/run.sh FOLDER [pytest's arguments]
#
# It needs Debian 12 on x86-64, and a `python` 3.11 with pip and rlrun's test extra. The ARM side gets the same versions
# of the libraries. Everything is unpacked into FOLDER, and nothing is installed. ARM_CPU names the CPU to emulate.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
folder=$(realpath -m "${1:?Give a folder for the emulator}")
shift

unpack_python() {
  mkdir -p "$folder"/{debs,root,qemu,lists/partial,cache/archives/partial}
  : > "$folder/status"
  local apt=(apt-get -qq -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache"
    -o "Dir::State::status=$folder/status" -o APT::Architectures::=amd64 -o APT::Architectures::=arm64
    -o "APT::Sandbox::User=$(id -un)")
  local packages=(python3.11-minimal libpython3.11-minimal libpython3.11-stdlib libc6 libgcc-s1 libstdc++6 libgomp1
    zlib1g libexpat1 libssl3 libffi8 libbz2-1.0 liblzma5 libuuid1 libcrypt1 libsqlite3-0)
  "${apt[@]}" update
  (cd "$folder/debs" && "${apt[@]}" download qemu-user-static "${packages[@]/%/:arm64}")
  dpkg -x "$folder"/debs/qemu-user-static_*.deb "$folder/qemu"
  for package in "$folder"/debs/*_arm64.deb; do dpkg -x "$package" "$folder/root"; done
}

same_versions() {
  python -c 'import sys, importlib.metadata as m; print(*(f"{one}=={m.version(one)}" for one in sys.argv[1:]))' "$@"
}

unpack_libraries() {
  local pip=(python -m pip install --quiet --no-compile --target "$folder/site")
  "${pip[@]}" --only-binary=:all: --platform=manylinux{2014,_2_24,_2_26,_2_27,_2_28,_2_34}_aarch64 \
    $(same_versions filelock gymnasium llvmlite matplotlib numpy pandas pyyaml scipy threadpoolctl tqdm)
  # Hydra's parser has no wheel, but these are pure Python.
  "${pip[@]}" --no-deps $(same_versions antlr4-python3-runtime hydra-core omegaconf)
  python -m compileall -q "$folder/site" "$folder/root/usr/lib/python3.11" > /dev/null || true  # slow under QEMU
}

if [ ! -f "$folder/ready" ]; then
  unpack_python
  unpack_libraries
  touch "$folder/ready"
fi
cat > "$folder/python" <<END
#!/bin/sh
export PYTHONHOME="$folder/root/usr" PYTHONPATH="$here/../..:$folder/site" RLRUN_CACHE_DIR="$folder/cache/rlrun"
exec "$folder/qemu/usr/bin/qemu-aarch64-static" -cpu "${ARM_CPU:-neoverse-n1}" -L "$folder/root" \\
  "$folder/root/usr/bin/python3.11" "\$@"
END
chmod +x "$folder/python"
ARM_PYTHON=$folder/python python -m pytest "$here/comparisons.py" "$@"
