#!/bin/sh
# A Slurm cluster of several nodes on this machine's loopback, for trying --executor slurm.
#
#     tools/slurm.sh start FOLDER [NODES]    then: export SLURM_CONF=FOLDER/slurm.conf
#     tools/slurm.sh stop FOLDER
#
# It runs as the calling user, with a munge key of its own, and keeps everything in FOLDER.
set -eu

[ $# -ge 2 ] || { sed -n '2,7s/^# \{0,1\}//p' "$0" >&2 && exit 2; }
mkdir -p "$2"
folder=$(cd "$2" && pwd)
export SLURM_CONF="$folder/slurm.conf" PATH="$PATH:/usr/sbin"

stop() {
    [ ! -f "$folder/slurmctld.pid" ] || timeout 10 scancel --user="$(id -un)" 2>/dev/null || true
    for file in "$folder"/*.pid; do
        [ -f "$file" ] || continue
        kill -KILL "$(cat "$file")" 2>/dev/null || true
        rm -f "$file"
    done
}

free_ports() {
    python3 -c '
import socket, sys
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(int(sys.argv[1]))]
print(*(one.getsockname()[1] for one in held))' "$1"
}

configure() {
    # shellcheck disable=SC2046 # One word for each port.
    set -- $(free_ports $(($1 + 1)))
    # Without the two NoInAddrAny options, the daemons listen on every interface.
    cat <<END
ClusterName=hotlap
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$1
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$folder/munge.socket
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool/%n
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/%n.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
MailProg=/bin/true
MaxArraySize=4
KillWait=2
ReturnToService=2
PartitionName=main Nodes=ALL Default=YES
END
    shift
    node=0
    for port in "$@"; do
        node=$((node + 1))
        echo "NodeName=node$node NodeHostname=localhost NodeAddr=127.0.0.1 Port=$port CPUs=1" \
            "Features=$(uname -m),kind$node"
    done
}

# The daemons listen on the address of the host's name, so that must be the loopback's.
on_loopback() {
    if [ "$(getent ahostsv4 "$(uname -n)" | sed -n '1s/ .*//p')" = 127.0.0.1 ]; then
        "$@"
    else
        unshare --uts sh -c 'hostname localhost && exec "$@"' sh "$@"
    fi
}

start() {
    on_loopback true || {
        echo "slurm.sh: this host's name is not 127.0.0.1; run as root, to use a private one" >&2
        exit 77
    }
    "$(dirname "$0")/install-deps.sh" slurm >&2
    mkdir -p "$folder/state" "$folder/spool"
    configure "$1" >"$SLURM_CONF"
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    munged --force --socket="$folder/munge.socket" --key-file="$folder/munge.key" \
        --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" \
        --seed-file="$folder/munged.seed" 2>/dev/null
    on_loopback slurmctld -c
    for node in $(seq "$1"); do
        on_loopback slurmd -N "node$node"
    done
    for _ in $(seq 150); do
        [ "$(sinfo --noheader --Node --states=idle --responding | wc -l)" != "$1" ] || return 0
        sleep 0.2
    done
    tail "$folder"/*.log >&2
    stop
    echo "slurm.sh: the nodes did not come up" >&2
    exit 1
}

case $1 in
start) start "${3:-2}" ;;
stop) stop ;;
*) echo "slurm.sh: give start or stop" >&2 && exit 2 ;;
esac
