# Build from the repository's root: docker build -f ops/Dockerfile -t feedwright .

# Trixie has OpenSSL 3.5, whose handshakes cost far less than 3.0's.
FROM python:3.13-slim-trixie AS base
ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore
RUN python -c "import ssl; assert ssl.OPENSSL_VERSION_INFO >= (3, 5), ssl.OPENSSL_VERSION" \
    && useradd --uid 10001 --create-home feedwright
COPY ops/requirements.txt /opt/feedwright/
RUN pip install --requirement /opt/feedwright/requirements.txt
WORKDIR /home/feedwright
CMD ["feedwright", "--help"]

FROM base AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel /source

FROM base AS browser
COPY ops/requirements-test.txt /opt/feedwright/
RUN apt-get update && apt-get install --yes --no-install-recommends chromium && rm -rf /var/lib/apt/lists/* \
    && pip install --constraint /opt/feedwright/requirements-test.txt playwright
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
# Chromium writes to its home, and the root file system is read-only.
ENV HOME=/tmp
USER 10001

FROM base AS crawler
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-deps /wheel/*.whl
USER 10001
EXPOSE 8400
