FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install PREFIX=/out

# The plugin appian needs the C and C++ libraries that Debian has.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/bin/ /usr/local/bin/
RUN useradd --uid 10001 --home-dir /workspace patchbay && install -d -o patchbay /workspace
USER 10001
WORKDIR /workspace
VOLUME /workspace
EXPOSE 7330
ENTRYPOINT ["patchbay"]
CMD ["serve", "--listen", "0.0.0.0:7330"]
