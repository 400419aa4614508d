from pathlib import Path

import forger
from forger.hub.locate import locate_weights


def test_doctor_gives_a_fix_for_what_is_missing_and_asks_no_server(monkeypatch, tmp_path, wandb_server):
    java = tmp_path / "java"
    java.write_text("#!/bin/sh\necho 'openjdk version \"17.0.1\"' >&2\n")
    java.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("WANDB_API_KEY")
    wandb_server.state.operations.clear()
    found = {finding.part: finding for finding in forger.doctor()}
    assert list(found) == [
        "Python",
        "TensorFlow",
        "GPU",
        "Atari",
        "Luanti",
        "minerl",
        "Java",
        "Display",
        "wandb login",
        "Disk",
    ]
    assert not found["Python"].fix and not found["TensorFlow"].fix
    assert found["Java"].found == "17.0.1" and "Java 8" in found["Java"].fix
    assert "wandb login" in found["wandb login"].fix
    assert not wandb_server.state.operations


def test_the_pretrained_agent_is_small_and_plays(tmp_path):
    assert sum(file.stat().st_size for file in Path(locate_weights("crafter-pretrained")).iterdir()) < 5e6
    result = forger.evaluate(
        weights="crafter-pretrained", episodes=6, world={"max_steps": 150}, workers=1, run_dir=tmp_path
    )
    assert result["items"]["stone_pickaxe"]["count"] >= 4
