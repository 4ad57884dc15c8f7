# From the top of the repository: docker build -f packaging/docker/Dockerfile -t gangway .
FROM swift:6.3-bookworm AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
COPY . /source
RUN make -C /source build && strip /source/.build/release/gangway && cp /source/.build/release/gangway /gangway

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates libcurl4 libevent-core-2.1-7 \
        libcjose0 libcsv3 libevent-extra-2.1-7 libgeos-c1v5 libhttp-parser2.9 libmosquitto1 libsqlite3-0 libssl3 libwslay1 \
        libyaml-0-2 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /gangway /usr/bin/gangway
USER nobody
EXPOSE 6001 6002
ENTRYPOINT ["gangway"]
CMD ["run", "-c", "/etc/gangway/bridge.yml"]
