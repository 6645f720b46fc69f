"""Seeing whether anything in a folder changed."""


def contents(folder):
    """Each file's bytes and each folder's name, apart from the Seasoned home."""
    paths = (path for path in folder.rglob("*") if ".seasoned" not in path.parts)
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}
