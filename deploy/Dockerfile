# From the repository's root: docker build -f deploy/Dockerfile -t stepwatch .
FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml uv.lock README.md ./
COPY service service
COPY plugins plugins
COPY migrations migrations
RUN python -m venv /tmp/tools && /tmp/tools/bin/pip install --quiet uv
RUN UV_PROJECT_ENVIRONMENT=/opt/stepwatch /tmp/tools/bin/uv sync --frozen --no-dev --no-editable --compile-bytecode

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home stepwatch && install -d -o stepwatch -m 700 /data
COPY --from=build /opt/stepwatch /opt/stepwatch
ENV PATH=/opt/stepwatch/bin:$PATH STEPWATCH_DB=/data/stepwatch.db STEPWATCH_HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8765
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h, os, sys; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('STEPWATCH_PORT', 8765)), timeout=10); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stepwatch"]
CMD ["serve"]
