"""Text from files, names and brokers on its way to a terminal."""


def printable(text: str) -> str:
    """With escape sequences, and bytes that are not UTF-8, spelt out instead of obeyed."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def storable(text: str) -> str:
    """An argument with the bytes that are not UTF-8 replaced, since JSON cannot hold them."""
    return text.encode(errors="replace").decode()
