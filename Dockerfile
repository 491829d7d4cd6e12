FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY streams streams
RUN python -m venv /opt/statusflow && /opt/statusflow/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/statusflow /opt/statusflow
RUN groupadd --gid 10001 statusflow && useradd --uid 10001 --gid 10001 --create-home statusflow
ENV PATH=/opt/statusflow/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A worker, a collector, serve.
EXPOSE 6066 6067 8080
ENTRYPOINT ["statusflow"]
CMD ["--help"]
