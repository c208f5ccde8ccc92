ARG BASE=python:3.13-slim

FROM ${BASE} AS build
# PyMaxflow has no wheel for ARM, and is compiled there.
RUN apt-get update && apt-get install -y --no-install-recommends g++
COPY pyproject.toml README.md /src/
COPY faceocc_stream /src/faceocc_stream
RUN python3 -m venv /opt/faceocc && /opt/faceocc/bin/pip install --no-cache-dir /src

FROM ${BASE}
COPY --from=build /opt/faceocc /opt/faceocc
RUN useradd --uid 8750 --no-log-init --home-dir /data faceocc && install -d -o faceocc -g faceocc -m 700 /data
# Only the metrics listen beyond the container. Events need CURVE, and the console TLS, before they may.
ENV PATH=/opt/faceocc/bin:$PATH FACEOCC_DATA=/data FACEOCC_METRICS=0.0.0.0:9750
USER 8750
VOLUME /data
EXPOSE 5556 5557 8750 9750
HEALTHCHECK --interval=30s --timeout=5s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 9750, timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["faceocc"]
CMD ["run"]
