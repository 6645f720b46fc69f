"""Learned memory and people's own skills: releases, skill files, the search index and exports."""
