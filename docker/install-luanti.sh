#!/bin/sh
# Install Luanti, Minetest Game, Xvfb and Mesa on Debian or Ubuntu. Run it as root.
set -eu
drawing="xvfb libgl1-mesa-dri"
# Since it took its new name, the game is a package of its own.
renamed="luanti luanti-game-minetest"
dpkg --status $drawing $renamed >/dev/null 2>&1 && exit
dpkg --status $drawing minetest >/dev/null 2>&1 && ! dpkg --status luanti >/dev/null 2>&1 && exit
apt-get update -qq
apt-cache show luanti-game-minetest >/dev/null 2>&1 && game=$renamed || game=minetest
apt-get install -y -qq --no-install-recommends $drawing $game
