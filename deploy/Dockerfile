# Build from the repository's root: docker build --file deploy/Dockerfile --tag evalplatform .
FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/evalplatform \
    && /opt/evalplatform/bin/pip install --no-cache-dir --requirement requirements.txt
COPY pyproject.toml README.md ./
COPY evalplatform evalplatform
COPY agents agents
COPY evals evals
COPY sdk sdk
COPY templates templates
RUN /opt/evalplatform/bin/pip install --no-cache-dir --no-deps . && /opt/evalplatform/bin/pip check

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home --home-dir /data evalplatform \
    && install --directory --owner evalplatform --mode 700 /data /backups
COPY --from=build /opt/evalplatform /opt/evalplatform
ENV PATH=/opt/evalplatform/bin:$PATH EVALPLATFORM_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["evalplatform"]
CMD ["serve", "--host", "0.0.0.0"]
