"""Publish weights as a wandb artifact."""

from forger.commands.settings.schemas import PublishSettings
from forger.hub.artifacts import ArtifactName
from forger.hub.locate import locate_weights
from forger.hub.publishing import publish_weights


def publish(settings: PublishSettings) -> str:
    name = ArtifactName.parse(settings.artifact)
    return publish_weights(locate_weights(settings.weights), name, settings.aliases, settings.evaluation)
