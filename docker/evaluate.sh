#!/usr/bin/env bash
# Build an image and evaluate in it, with no network, the weights read-only and the results owned by the caller.
# Usage: docker/evaluate.sh WEIGHTS RESULTS [key=value ...]
# Optional variables: TARGET, BASE_IMAGE, JAVA_IMAGE and CA_BUNDLE (see docs/sharing.md).
set -euo pipefail

fail() { echo "Error: $1" >&2; exit 2; }
[ $# -ge 2 ] && [ -n "$1" ] || fail "give the weights, as in: make docker-eval WEIGHTS=runs/quickstart/weights"
root=$(cd "$(dirname "$0")/.." && pwd)
weights=$1 results=$2 target=${TARGET:-crafter}
shift 2
[ "$target" != minerl-client ] ||
  fail "minerl-client has no game, and with no network it can't attach to one on your localhost. Use TARGET=minerl."
[ -e "$weights" ] || [ ! -d "$root/pretrain/weights/$weights" ] || weights=$root/pretrain/weights/$weights
[ -e "$weights" ] || fail "$weights doesn't exist. The container has no network, so 'forger download' an artifact first."
mkdir -p -- "$results"
weights=$(realpath -- "$weights") results=$(realpath -- "$results") image=forger:$target
case $weights$results in *:*) fail "a path with a colon can't be mounted. Move or rename it." ;; esac

build=(--file "$root/docker/Dockerfile" --target "$target" --tag "$image")
[ -z "${BASE_IMAGE:-}" ] || build+=(--build-arg "BASE_IMAGE=$BASE_IMAGE")
[ -z "${JAVA_IMAGE:-}" ] || build+=(--build-arg "JAVA_IMAGE=$JAVA_IMAGE")
[ -z "${CA_BUNDLE:-}" ] || build+=(--secret "id=ca,src=$CA_BUNDLE")
mounts=(--volume "$weights:/weights:ro" --volume "$results:/results")
evaluate=(evaluate weights=/weights run_dir=/results "$@")

if docker info >/dev/null 2>&1; then
  docker build "${build[@]}" "$root"
  [ "$target" != gpu ] || mounts+=(--gpus all)
  docker run --rm --init --network none --user "$(id -u):$(id -g)" "${mounts[@]}" "$image" "${evaluate[@]}"
elif command -v buildah >/dev/null; then
  command -v ip >/dev/null || fail "buildah needs the ip command here, to give the container a loopback. Install iproute2."
  # Rootless buildah maps the caller to root, so root in the container owns the results as the caller.
  [ "$(id -u)" = 0 ] && enter=() || enter=(buildah unshare)
  export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
  buildah bud "${build[@]}" "$root"
  container=$(buildah from --pull-never "localhost/$image")
  trap 'buildah rm "$container" >/dev/null' EXIT
  read -ra entrypoint <<<"$(buildah inspect --format '{{range .OCIv1.Config.Entrypoint}}{{.}} {{end}}' "$container")"
  # A chroot has no network settings of its own, so it runs in an empty network namespace. Its loopback is brought
  # up, as Docker's is, since a game's client talks to its server over that.
  ${enter[@]+"${enter[@]}"} unshare --net sh -c 'ip link set lo up && exec "$@"' sh \
    buildah run --user 0:0 "${mounts[@]}" "$container" -- "${entrypoint[@]}" "${evaluate[@]}"
else
  fail "there is no running Docker engine and no buildah. Start Docker, or install buildah."
fi
