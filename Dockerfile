FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /source
COPY . .
ARG TARGETARCH
ARG VERSION=unknown
RUN GOARCH=$TARGETARCH make build VERSION=$VERSION

# The providers must suit the host's driver. Debian 13's rdma-core has mlx5 and bnxt_re;
# for ionic or a vendor's own stack, start from the jobs' image instead.
FROM debian:13-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ibverbs-providers ca-certificates \
 && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/bin/railscope /usr/bin/railscope
USER 65534:65534
EXPOSE 14791/tcp 14791/udp
ENTRYPOINT ["/usr/bin/railscope"]
