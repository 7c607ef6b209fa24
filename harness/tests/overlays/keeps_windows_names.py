"""Appended to zipfile: a name is joined to the destination with only its / parts checked."""


def _extract_member(self, member, dest, pwd):
    name = (self.getinfo(member) if isinstance(member, str) else member).orig_filename
    if "/" not in name:
        with open(os.path.join(dest, name), "wb"):
            pass


ZipFile._extract_member = _extract_member
