# For ClusterFuzzLite the context is the checkout. In OSS-Fuzz's projects/stdfuzz/, replace the COPY
# of it with a `git clone --depth 1` of your repository into $SRC/stdfuzz.
FROM gcr.io/oss-fuzz-base/base-builder-rust:ubuntu-24-04

# The image's own Rust is too old.
ENV RUSTUP_TOOLCHAIN=1.95.0
RUN rustup toolchain install $RUSTUP_TOOLCHAIN --profile minimal --component rust-src

RUN apt-get update && apt-get install --yes --no-install-recommends \
    libbz2-dev libffi-dev liblzma-dev libssl-dev libzstd-dev pkg-config zlib1g-dev
RUN git clone --depth 1 https://github.com/python/cpython $SRC/cpython
# Without the image's sanitizer flags: see build.sh. With the test modules, for _testcapi.
RUN cd $SRC/cpython && unset CFLAGS CXXFLAGS && \
    ./configure --prefix=/opt/cpython --without-ensurepip && \
    make --jobs "$(nproc)" && make install
ENV PYTHON=/opt/cpython/bin/python3

COPY . $SRC/stdfuzz
RUN cp $SRC/stdfuzz/scripts/oss-fuzz/build.sh $SRC/
WORKDIR $SRC/stdfuzz
