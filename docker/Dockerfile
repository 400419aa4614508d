# Targets: crafter (the default), gpu, luanti, minerl, and minerl-client (no game; it is what minerl is built on).
# The base can be any Debian or Ubuntu whose python3 is 3.11 to 3.13.
ARG BASE_IMAGE=debian:bookworm-slim
ARG JAVA_IMAGE=eclipse-temurin:8-jdk

FROM ${BASE_IMAGE} AS base
# System packages follow the base image's release, since Debian withdraws the versions that it supersedes.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/forger \
    && useradd --uid 10001 --create-home forger \
    && install -d -o forger /results
# The caches are under /tmp so that the image runs as any user.
ENV PATH=/opt/forger/bin:$PATH \
    PIP_CONSTRAINT=/opt/source/constraints.txt \
    PIP_NO_CACHE_DIR=1 \
    FORGER_CACHE=/tmp/forger \
    KERAS_HOME=/tmp/keras \
    MPLCONFIGDIR=/tmp/matplotlib \
    NUMBA_CACHE_DIR=/tmp/numba
COPY . /opt/source
# The optional secret "ca" is a certificate bundle, for networks that inspect TLS.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip install /opt/source
WORKDIR /results
ENTRYPOINT ["forger"]
CMD ["--help"]

FROM base AS gpu
# hadolint ignore=DL3013
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && pip install "tensorflow[and-cuda]"
USER 10001

FROM base AS luanti
RUN /opt/source/docker/install-luanti.sh && rm -rf /var/lib/apt/lists/*
USER 10001

FROM ${JAVA_IMAGE} AS java

FROM base AS minerl-client
COPY --from=java /opt/java/openjdk /opt/java/openjdk
ENV JAVA_HOME=/opt/java/openjdk \
    PATH=/opt/java/openjdk/bin:$PATH \
    MALMO_MINECRAFT_OUTPUT_LOGDIR=/tmp/minecraft
# hadolint ignore=DL3008
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && apt-get update \
    && apt-get install -y --no-install-recommends gcc git libc6-dev libgl1 libgl1-mesa-dri libglib2.0-0 \
        libxcursor1 libxi6 libxtst6 python3-dev x11-xserver-utils xauth xvfb \
    && rm -rf /var/lib/apt/lists/* \
    && READTHEDOCS=1 pip install minerl==0.4.4 gym==0.17.3
USER 10001

FROM minerl-client AS minerl
USER 0
# Downloads and builds Minecraft. The game writes inside its own folder, whoever runs it.
RUN --mount=type=secret,id=ca \
    if [ -s /run/secrets/ca ]; then export PIP_CERT=/run/secrets/ca; fi \
    && python -m forger.worlds.minerl.install \
    && chmod -R a+rwX /opt/forger/lib/python3*/site-packages/minerl/Malmo
USER 10001
ENTRYPOINT ["xvfb-run", "-a", "forger"]

FROM base AS crafter
USER 10001
