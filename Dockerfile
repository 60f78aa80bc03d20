FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin berth

FROM debian:trixie-slim
COPY --from=build /src/target/release/berth /usr/local/bin/berth
# A number, so that the kubelet can tell that it is not root.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["berth"]
CMD ["run", "--metrics-address=[::]:8080"]
