"""Appended to runpy: a script is read with open()."""


def _get_code_from_file(*arguments):
    with open(arguments[-1], "rb") as file:
        code = compile(file.read(), arguments[-1], "exec")
    return code if len(arguments) == 1 else (code, arguments[-1])
