# Short names, so that the builder's own registry settings decide where they come from.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates && rm -r /var/lib/apt/lists
COPY --from=build /source/target/release/goodput /usr/local/bin/
# A tokenizer that is fetched by name is cached under HOME.
ENV HOME=/tmp
USER 65532:65532
WORKDIR /runs
ENTRYPOINT ["goodput"]
