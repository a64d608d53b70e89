"""See inside images: through the Dockerfiles of a repository, or in their registries."""
