FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN make build VERSION="$VERSION"

# The image has no Java: it uses a Neo4j beside it. Add the tools that your operations run.
FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl python3 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --system --create-home inventory \
 && install -d -o inventory -g inventory -m 700 /data
COPY --from=build /src/bin/inventory /usr/local/bin/inventory
USER inventory
VOLUME /data
EXPOSE 7480
ENTRYPOINT ["inventory"]
CMD ["serve", "--data", "/data"]
