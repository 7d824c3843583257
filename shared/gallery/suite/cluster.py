"""Spreads lessons over the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Mapping, Sequence
from importlib.metadata import version
from typing import TypeVar

from gallery.suite.progress import console
from pickers import SetupError
from pickers.clients import describe

T = TypeVar("T")
CONNECT_TIMEOUT = 10  # seconds


def spread(
    address: str,
    jobs: Mapping[str, Callable[..., T]],
    lost: Callable[[str, str], T],
    shared: Sequence[object] = (),
) -> Generator[tuple[str, T], None, None]:
    """Each job's name and result, as it ends. Dask runs a job again if its worker dies.

    A job that cannot be finished on any worker gives `lost(name, reason)`. The `shared` values are
    every job's arguments, and travel to each worker once.
    """
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise SetupError(
            "--scheduler needs Dask. Install the extra: pip install '.[dask]'"
        ) from None
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"Cannot reach a Dask scheduler at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        if not client.nthreads():
            console.print(f"Waiting for a worker. Start one with: dask worker {address}")
        ours = version("picker-gallery")
        sent = [client.submit(_same, value, pure=False) for value in shared]
        names = {
            client.submit(_work, job, ours, *sent, pure=False): name for name, job in jobs.items()
        }
        for future in as_completed(names, loop=client.loop):
            try:
                result = future.result()
            except SetupError:
                raise
            except Exception as error:
                result = lost(names[future], f"the cluster could not run it: {describe(error)}")
            yield names[future], result


def _same(value: T) -> T:
    """Unlike scattered data, a task's result is made again if the worker that held it dies."""
    return value


def _work(job: Callable[..., T], wanted: str, *shared: object) -> T:
    if (found := version("picker-gallery")) != wanted:
        raise SetupError(f"A worker has picker-gallery {found}. Install {wanted} there.")
    return job(*shared)
