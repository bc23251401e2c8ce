"""Entities and relations from posts that come with a picture."""
