"""Ways to run tasks."""

from nerfw.plugin import Component, hookimpl


@hookimpl
def nerfw_executors() -> list[Component]:
    return [
        Component(
            "inline",
            "One task at a time, in this process",
            f"{__name__}.inline:Inline",
            default_for="one core",
        ),
        Component(
            "processes",
            "A worker process per core",
            f"{__name__}.processes:Processes",
            default_for="several cores",
        ),
        Component(
            "dask",
            "The workers of a Dask scheduler",
            f"{__name__}.cluster:Cluster",
            requires=("distributed", "cryptography"),
            extra="cluster",
            default_for="scheduler",
        ),
    ]
