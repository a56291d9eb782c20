# From the top of the source tree: docker build -f deploy/docker/Dockerfile -t canal-server .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ENV CGO_ENABLED=0 GOTOOLCHAIN=auto
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=unknown
RUN GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /canal-server ./cmd/canal-server

FROM debian:bookworm-slim
RUN useradd --uid 1000 --create-home admin
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/

# The user, the paths and the time zone are those of Canal's image, so mounts and TIMESTAMP values carry over.
USER 1000:1000
ENV PATH=/home/admin/canal-server/bin:$PATH TZ=Asia/Shanghai
RUN mkdir -p /home/admin/canal-server/conf/example /home/admin/canal-server/logs
WORKDIR /home/admin
COPY --from=build /canal-server canal-server/bin/
COPY --chown=1000:1000 deploy/docker/canal.properties canal-server/conf/
COPY --chown=1000:1000 deploy/starter/example/instance.properties canal-server/conf/example/
COPY deploy/docker/app.sh deploy/docker/health.sh ./

EXPOSE 11111 11112
HEALTHCHECK --interval=15s CMD ["/home/admin/health.sh"]
ENTRYPOINT ["/home/admin/app.sh"]
