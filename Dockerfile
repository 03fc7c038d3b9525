FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && mkdir /data

FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/arena /usr/local/bin/arena
COPY --from=build --chown=nonroot:nonroot /data /data
ENV ARENA_DATA_DIR=/data ARENA_LOG=json
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["arena"]
CMD ["serve", "--listen", "0.0.0.0:8787"]
