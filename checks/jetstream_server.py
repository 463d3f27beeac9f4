"""JetStream 0.2.2's own orchestrator over its mock engine, with four slots, on loopback.

usage: jetstream_server.py GRPC_PORT METRICS_PORT READY_PORT      (where google-jetstream is installed)
"""

import sys
import time
from functools import partial
from importlib import import_module
from types import SimpleNamespace

STEP_SECONDS = 0.02
LETTERS = range(ord("a"), ord("z") + 1)

# These are installed apart from the linters, so they are loaded by name.
jax, numpy, prometheus = map(import_module, ["jax", "jax.numpy", "prometheus_client"])
config, server, mock = (
    import_module(f"jetstream.{name}")
    for name in ["core.config_lib", "core.server_lib", "engine.mock_engine"]
)


def small_ones(shape: tuple[int, ...], **options: object) -> object:
    """The mock multiplies large matrices only to pass the time."""
    return numpy.ones((1, 1) if shape == (4096, 4096) else shape, **options)


def paced_engine(_devices: object) -> object:
    engine = mock.TestEngine(batch_size=4, cache_length=32, weight=2.0)
    generate = engine.generate

    def step(*arguments: object) -> tuple[object, object]:
        time.sleep(STEP_SECONDS)
        state, tokens = generate(*arguments)
        # Its ids grow past the last code point, and it decodes them as those.
        letters = LETTERS.start + tokens.data[:, 0].astype("int32") % len(LETTERS)
        return state, tokens.replace(data=tokens.data.at[:, 0].set(letters))

    engine.generate = step
    return engine


def main(grpc_port: int, metrics_port: int, ready_port: int) -> None:
    on_loopback = partial(prometheus.start_http_server, addr="127.0.0.1")
    vars(server).update(_HOST="127.0.0.1", start_http_server=on_loopback)
    vars(jax).update(tree_map=jax.tree.map)
    vars(mock).update(jnp=SimpleNamespace(**vars(numpy) | {"ones": small_ones}))
    engines = config.ServerConfig(
        interleaved_slices=("cpu=1",), interleaved_engine_create_fns=(paced_engine,)
    )
    metrics = config.MetricsServerConfig(port=metrics_port)
    started = server.run(
        port=grpc_port, config=engines, devices=server.get_devices(), metrics_server_config=metrics
    )
    on_loopback(ready_port)
    started.wait_for_termination()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
