# For systems other than Linux:
#   docker build -t stdfuzz .
#   docker run --rm --shm-size=4g -v "$PWD/out:/out" stdfuzz fuzz --time 10m
# Docker refuses user namespaces by default, so stdfuzz uses its chroot jail, which needs root.
ARG PYTHON=3.13

FROM rust:1-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path harness --root /install

FROM python:${PYTHON}-slim-bookworm
COPY --from=build /install/bin/stdfuzz /usr/local/bin/
WORKDIR /out
ENTRYPOINT ["stdfuzz"]
CMD ["fuzz"]
