# From the repository's root:
#   docker build --file slim/Dockerfile --tag noneof-slim .
# For a detector of documents, add: --build-arg EXTRAS=[documents]
# For a workspace, which learns and so needs the full build, add: --build-arg BUILD=.
FROM python:3.11-slim
ARG BUILD=slim
ARG EXTRAS=""
# An index with PyTorch's CPU build saves the full build gigabytes.
ARG PIP_EXTRA_INDEX_URL
RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source/${BUILD}${EXTRAS}" \
    && useradd --create-home noneof
USER noneof
EXPOSE 8000
ENTRYPOINT ["noneof"]
CMD ["serve", "/detector", "--host", "0.0.0.0"]
