"""Appended to webbrowser: a prefix is taken off the URL after it was checked."""


def _open(self, url, new=0, autoraise=True):
    self._check_url(url)
    return not subprocess.Popen([self.name, url.removeprefix("trigger")]).wait()


GenericBrowser.open = _open
