#!/bin/bash
# Brings up a one-node Slurm, runs scenarios.py on it, and takes it down again.
#
#   tests/slurm/run.sh FOLDER [pytest's arguments]
#
# It needs root on Debian 12, iproute2, and a `python` with pip and rlrun's test extra. Slurm's packages are unpacked
# into FOLDER, whose path must be short enough for sockets. Nothing is installed outside it, and everything listens in a
# network namespace of its own.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
folder=$(realpath -m "${1:?Give a folder for the cluster}")
shift
root=$folder/root
libraries=$root/usr/lib/x86_64-linux-gnu
node=$(hostname -s)
export PATH=$PATH:$root/usr/bin:$root/usr/sbin SLURM_CONF=$folder/slurm.conf
export RLRUN_INSTALLED=$folder/site-packages  # where one scenario finds rlrun as `pip install .` leaves it
export LD_LIBRARY_PATH=$libraries:$root/lib/x86_64-linux-gnu:$libraries/slurm-wlm
for program in sbatch squeue scancel; do
  if found=$(command -v $program) && [[ $found != "$root"/* ]]; then
    echo "This machine has a Slurm of its own ($found). Use one without." >&2
    exit 2
  fi
done

unpack() {
  mkdir -p "$folder"/{debs,root,lists/partial,cache/archives/partial}
  local apt=(apt-get -qq -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder/cache" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  (cd "$folder/debs" && "${apt[@]}" download \
    munge libmunge2 slurm-client slurmctld slurmd slurmdbd slurm-wlm-basic-plugins slurm-wlm-mysql-plugin \
    libhwloc15 liblua5.1-0 mariadb-server mariadb-server-core mariadb-client mariadb-client-core libmariadb3 \
    liburing2 libpmem1 libndctl6 libdaxctl1 libnuma1 libaio1)
  for package in "$folder"/debs/*.deb; do dpkg -x "$package" "$root"; done
  # The daemons crash unless they are called by these names.
  for name in slurmctld slurmd slurmstepd; do ln -sf $name-wlm "$root/usr/sbin/$name"; done
}

configure() {
  mkdir -p "$folder"/{state,spool}
  [ -f "$folder/munge.key" ] || mungekey -c -k "$folder/munge.key"
  cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
PluginDir=$libraries/slurm-wlm
PlugStackConfig=$folder/plugstack.conf
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
KillWait=10
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePass=$folder/munge.socket
ReturnToService=2
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
NodeName=$node NodeAddr=127.0.0.1 CPUs=12 RealMemory=16000
PartitionName=cpu Nodes=ALL Default=YES State=UP
END
  cat > "$folder/slurmdbd.conf" <<END
AuthType=auth/munge
AuthInfo=socket=$folder/munge.socket
DbdHost=$node
DbdAddr=127.0.0.1
SlurmUser=root
PluginDir=$libraries/slurm-wlm
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
PidFile=$folder/slurmdbd.pid
LogFile=$folder/slurmdbd.log
END
  chmod 600 "$folder/slurmdbd.conf"
}

within_a_minute() {
  for _ in $(seq 60); do
    if "$@" > /dev/null 2>&1; then return; fi
    sleep 1
  done
  echo "Gave up waiting for: $*. The logs are in $folder." >&2
  return 1
}

node_is_idle() { [ "$(sinfo --noheader --format=%T)" = idle ]; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
has_ended() { ! grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"; }

start() {
  ip link set lo up
  ip addr add 127.0.0.2/8 dev lo  # with 127.0.0.1 alone, getaddrinfo finds no usable address
  munged -f --key-file="$folder/munge.key" --socket="$folder/munge.socket" --pid-file="$folder/munged.pid" \
    --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
  # sacct, which says how a job ended, needs slurmdbd and its database.
  local database=(--no-defaults --basedir="$root/usr" --datadir="$folder/db" --user=root)
  [ -d "$folder/db" ] || mariadb-install-db "${database[@]}" --force --skip-test-db > "$folder/db.log" 2>&1
  mariadbd "${database[@]}" --socket="$folder/db.socket" --pid-file="$folder/db.pid" --bind-address=127.0.0.1 \
    --skip-grant-tables >> "$folder/db.log" 2>&1 &
  within_a_minute test -S "$folder/db.socket"
  slurmdbd
  within_a_minute sacctmgr show cluster
  slurmctld
  slurmd -d "$root/usr/sbin/slurmstepd"
  within_a_minute node_is_idle
}

stop() {
  if [ -f "$folder/slurmctld.pid" ]; then
    scancel --user=root && within_a_minute queue_is_empty || true
  fi
  for name in slurmd slurmctld slurmdbd db munged; do
    if pid=$(cat "$folder/$name.pid" 2> /dev/null); then
      kill "$pid" && within_a_minute has_ended "$pid" || true
    fi
  done
}

if [ -z "${RLRUN_IN_NAMESPACE:-}" ]; then
  [ -x "$root/usr/sbin/slurmstepd" ] || unpack
  rm -rf "$RLRUN_INSTALLED"
  python -m pip install --quiet --no-deps --target "$RLRUN_INSTALLED" "$here/../.."
  RLRUN_IN_NAMESPACE=1 exec unshare --net "$0" "$folder" "$@"
fi
rm -f "$folder"/*.pid "$folder/db.socket"  # by now, an old number may be another process's
configure
trap stop EXIT
start
python -m pytest "$here/scenarios.py" "$@"
