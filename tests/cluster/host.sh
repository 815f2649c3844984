#!/usr/bin/env bash
# One test machine, inside namespaces of its own: host.sh NAME ADDRESS FOLDER PYTHON
# Its temporary files and sshd are private. FOLDER holds the keys, the hosts file, and its home,
# which outlasts a restart.
set -euo pipefail
name=$1 address=$2 folder=$3 python=$4

hostname "$name"
mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
mkdir -p "$folder/$name/.ssh" /run/home /run/tmp /run/sshd
mount --bind "$folder/$name" /run/home
sed '/^root:/s|:/root:.*|:/run/home:/bin/bash|' /etc/passwd >/run/passwd
mount --bind /run/passwd /etc/passwd
mount --bind "$folder/hosts" /etc/hosts
cp "$folder/key.pub" /run/home/.ssh/authorized_keys

# There is no network here, so the machine's ~/venv borrows the test's packages. The real set-up
# script then finds every pin satisfied, and installs the project that `ray up` copied over.
"$python" -m venv --without-pip /run/home/venv
libraries='import sysconfig; print(sysconfig.get_path("purelib"))'
"$python" -c "$libraries" >"$(/run/home/venv/bin/python -c "$libraries")/borrowed.pth"
for tool in pip ray mlflow; do
  { echo '#!/run/home/venv/bin/python'; tail -n +2 "$(dirname "$python")/$tool"; } >/run/home/venv/bin/$tool
  chmod +x /run/home/venv/bin/$tool
done

until ip link set "$name" up 2>/dev/null; do sleep 0.05; done
ip link set lo up
ip address add "$address/24" dev "$name"
settings="TMPDIR=/run/tmp PIP_NO_INDEX=1 PIP_NO_BUILD_ISOLATION=false"
/usr/sbin/sshd -D -e -f /dev/null -h "$folder/key" -o StrictModes=no -o PidFile=none \
  -o "SetEnv=$settings RAY_OVERRIDE_RESOURCES={\\\"CPU\\\":${CPUS},\\\"GPU\\\":${GPUS}}" &
wait
