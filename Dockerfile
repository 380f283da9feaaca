# The CUDA release that torch 2.13.0 was built for. The image runs without a GPU too.
ARG BASE_IMAGE=nvidia/cuda:13.0.3-base-ubuntu24.04@sha256:7c7413a56200486f71f181cad9310f6fd31b6bb21816ade15fc9c1e1e927a5c1
# hadolint ignore=DL3006
FROM ${BASE_IMAGE}
ARG BASE_IMAGE

# The caller's user id has no passwd entry here, so DVC and git need USER and HOME.
# W&B's tables point into WANDB_DATA_DIR, which must outlive the container.
ENV PATH=/opt/venv/bin:${PATH} \
    LANG=C.UTF-8 \
    USER=rlrepro \
    HOME=/tmp \
    DVC_SITE_CACHE_DIR=/tmp/dvc \
    WANDB_DATA_DIR=/project/.rlrepro/wandb-data \
    RLREPRO_IMAGE="rlrepro on ${BASE_IMAGE}"

# On CUDA, torch has Triton compile some kernels, which needs gcc and the headers.
# The archive keeps only the latest version of each package, so a pin here would soon fail.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        ca-certificates gcc git libc6-dev libosmesa6 python3 python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && git config --system --add safe.directory '*' \
    && python3 -m venv /opt/venv

WORKDIR /project

COPY requirements/lock.txt /opt/lock.txt
RUN pip install --no-cache-dir --require-hashes --no-deps --requirement /opt/lock.txt

# This copy gives the `rlrepro` command. DVC's stages run the code of the mounted checkout.
COPY . /tmp/source
RUN pip install --no-cache-dir --no-deps --no-build-isolation /tmp/source \
    && rm -rf /tmp/source

USER 1000:1000
CMD ["dvc", "repro"]
