"""What several keys need in order to take effect."""

from forger.config.keys import Need


def stage(*names: str) -> Need:
    return Need(f"a stage to {' or '.join(names)}", lambda job: job.stages.intersection(names))


def setting(name: str, *values: object) -> Need:
    shown = " or ".join(str(value).lower().replace("none", "null") for value in values)
    return Need(f"{name}={shown}", lambda job: job.value_of(name) in values)


AN_AGENT = stage("pretrain", "forge", "evaluate", "watch")
A_WORLD = stage("record", "import", "pretrain", "forge", "evaluate", "watch")
EPISODES = stage("record", "pretrain", "forge", "evaluate", "watch")
PLAY = stage("record", "forge", "evaluate", "watch")
INVENTORY = Need("a world with an inventory", lambda job: job.has_inventory)
CHAIN = Need("a chain, and so a world with an inventory and no flat=true", lambda job: job.has_chain)
RULES = Need("a world with rules", lambda job: job.rules.known)
DEMOS = Need("demonstrations", lambda job: "pretrain" in job.stages or job.settings.demos)
GENERAL = Need("network=general", lambda job: job.reads_by_kind)
CELLS = Need("a picture or a grid to read, and no network.trunk", lambda job: job.has_cells)
MEMORY = Need("a network with memory", lambda job: job.has_memory)
HEALTH = Need("a world that declares its health", lambda job: job.kind.health)
