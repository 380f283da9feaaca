"""Build the Dockerfile, train in the image and on the host, and compare the weights.

With a Docker engine this builds on the pinned CUDA base. Without one it uses buildah, as root, on
a Debian base that debootstrap makes, so that no image registry is needed.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
IMAGE = "localhost/rlrepro-check"
LOCAL_BASE = "localhost/rlrepro-base"
HOST_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
NAME = "engines"
EXPERIMENT = """\
seeds: 2
base:
  env: {id: LunarLander-v3, n_envs: 4}
  agent: {n_steps: 256, n_epochs: 4, device: cpu}
  steps: 8192
  evaluation: {episodes: 3, validation_episodes: 0}
arms:
  fused: {agent: {engine: fused}}
  sb3: {agent: {engine: sb3}}
"""
# The stages run as they do under `make docker-repro`: through DVC, in a git checkout.
STAGES = {
    "stages": {
        "run": {
            "cmd": f"rlrepro run {NAME}.yaml",
            "deps": [f"{NAME}.yaml"],
            "outs": [f"results/{NAME}"],
        }
    }
}
IN_IMAGE = ["sh", "-c", "export DVC_NO_ANALYTICS=1; git init -q && dvc init -q && dvc repro"]


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def has_docker() -> bool:
    client = shutil.which("docker")
    return bool(client) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def run_with_docker(folder: Path) -> None:
    platform = ["--platform", "linux/amd64"]
    subprocess.run(["docker", "build", *platform, "--tag", IMAGE, ROOT], check=True)
    user = ["--user", f"{folder.stat().st_uid}:{folder.stat().st_gid}"]
    mount = ["--volume", f"{folder}:/project"]
    subprocess.run(
        ["docker", "run", "--rm", *platform, *user, *mount, IMAGE, *IN_IMAGE], check=True
    )


def make_local_base(buildah: list[str]) -> None:
    container = output(*buildah, "from", "scratch")
    try:
        root = output(*buildah, "mount", container)
        subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True)
        output(*buildah, "config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
        output(*buildah, "commit", "--quiet", container, LOCAL_BASE)
    finally:
        output(*buildah, "rm", container)


def build_with_buildah(buildah: list[str], scratch: Path, layers: bool) -> None:
    if LOCAL_BASE not in output(*buildah, "images", "--format", "{{.Name}}").split():
        make_local_base(buildah)
    # pip must trust what the host trusts, or a package cache's certificate is refused.
    settings = scratch / "pip.conf"
    settings.write_text("[global]\ncert = /etc/host.crt\ntimeout = 180\n")
    options = ["--pull=never", "--isolation=chroot", f"--layers={layers}", f"--tag={IMAGE}"]
    options += [f"--build-arg=BASE_IMAGE={LOCAL_BASE}"]
    options += [f"--volume={HOST_CERTIFICATES}:/etc/host.crt:ro"]
    options += [f"--volume={settings}:/etc/pip.conf:ro"]
    subprocess.run([*buildah, "bud", *options, ROOT], check=True)


def run_with_buildah(buildah: list[str], folder: Path) -> None:
    # An id that the image has never heard of, as a caller's would be.
    for path in [folder, *folder.iterdir()]:
        shutil.chown(path, 4321, 4321)
    container = output(*buildah, "from", "--pull=never", IMAGE)
    try:
        options = ["--isolation=chroot", "--user=4321:4321", f"--volume={folder}:/project"]
        subprocess.run([*buildah, "run", *options, container, "--", *IN_IMAGE], check=True)
    finally:
        output(*buildah, "rm", container)


def weights(folder: Path) -> dict[str, str]:
    with (folder / "results" / NAME / "runs.csv").open(encoding="utf-8") as file:
        return {f"{row['arm']}/{row['seed']}": row["weights"] for row in csv.DictReader(file)}


def compare(host: Path, image: Path) -> int:
    on_host, in_image = weights(host), weights(image)
    for run, digest in on_host.items():
        verdict = "same" if in_image[run] == digest else "DIFFERENT"
        print(f"{run:8} host {digest[:12]}  image {in_image[run][:12]}  {verdict}")
    stored = image.glob(".rlrepro/store/*/provenance.json")
    images = {json.loads(file.read_bytes())["attempts"][-1]["image"] for file in stored}
    print(f"Image recorded by the runs: {images}")
    return 0 if on_host == in_image and images and all(images) else 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep buildah's layers in DIR for the next build"
    )
    keep = parser.parse_args().keep
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        scratch.chmod(0o755)
        host, image = scratch / "host", scratch / "image"
        for folder in (host, image):
            folder.mkdir()
            (folder / f"{NAME}.yaml").write_text(EXPERIMENT)
        (image / "dvc.yaml").write_text(json.dumps(STAGES))
        if has_docker():
            run_with_docker(image)
        elif shutil.which("buildah") and shutil.which("debootstrap"):
            storage = (keep or scratch / "storage").resolve()
            buildah = ["buildah", "--storage-driver=vfs", f"--root={storage}"]
            buildah += [f"--runroot={scratch / 'state'}"]
            build_with_buildah(buildah, scratch, layers=keep is not None)
            run_with_buildah(buildah, image)
        else:
            sys.exit("This needs a Docker engine, or else buildah and debootstrap, as root.")
        command = [sys.executable, ROOT / "src", "rlrepro", "run", f"{NAME}.yaml"]
        subprocess.run(command, cwd=host, check=True)
        return compare(host, image)


if __name__ == "__main__":
    sys.exit(main())
