"""The playground. Unlike the rest of `viz` it runs models, so it is imported only when it is first used."""
