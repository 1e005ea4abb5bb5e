# docker build --tag noneof .
# For extras, add: --build-arg EXTRAS=[reports,tiff]
FROM python:3.11-slim
ARG EXTRAS=""
RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source${EXTRAS}" \
    && useradd --create-home noneof
USER noneof
WORKDIR /home/noneof
EXPOSE 8000
ENTRYPOINT ["noneof"]
CMD ["run", "/workspace", "--host", "0.0.0.0"]
