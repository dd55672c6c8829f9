# Adds warpspy to an image of yours. UNTESTED: no container engine has built this file; the tests
# run the same tarball in a bare root instead.
#
#   make tarball    # on a machine of the image's architecture, x86-64 or arm64
#   docker build -f packaging/Dockerfile --build-arg BASE=my-training-image -t my-image-spied build
ARG BASE

FROM ${BASE} AS unpacked
USER 0
ADD warpspy-*-linux-*.tar.gz /unpacked/
RUN mv /unpacked/warpspy-*-linux-"$(uname -m)" /unpacked/tree

FROM ${BASE}
COPY --from=unpacked /unpacked/tree /opt/warpspy
# If the base sets LD_PRELOAD too, keep its value after a colon.
ENV PATH=/opt/warpspy/bin:$PATH \
    LD_PRELOAD=/opt/warpspy/lib/libwarpspy.so
