FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml hatch_build.py constraints.txt README.md LICENSE ./
COPY streams streams
RUN python -m venv /opt/statusflow && /opt/statusflow/bin/pip install --no-cache-dir --constraint constraints.txt ".[msk]"

FROM python:3.11-slim
COPY --from=build /opt/statusflow /opt/statusflow
RUN groupadd --gid 10001 statusflow && useradd --uid 10001 --gid 10001 --create-home statusflow \
  && install --directory --owner 10001 --group 10001 /var/lib/statusflow
ENV PATH=/opt/statusflow/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# A worker, a collector, notify, serve.
EXPOSE 6066 6067 6068 8080
ENTRYPOINT ["statusflow"]
CMD ["--help"]
